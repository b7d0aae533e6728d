# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Unpack Debian packages of any release and architecture, without root and without touching
# the machine's own apt state.

# sources_list SUITE: its apt lines, for the mirrors that this machine already uses.
sources_list()
{
	local uri mirror security keys='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

	uri="\$(REPO_URI)"
	mirror=$(apt-get indextargets --format "$uri" 'Label: Debian' | sed -n 1p)
	security=$(apt-get indextargets --format "$uri" 'Label: Debian-Security' | sed -n 1p)
	[[ $mirror ]] || die "apt knows no Debian mirror; run 'sudo apt-get update'"

	echo "deb $keys $mirror ${1%-backports} main"
	if [[ $1 == *-backports ]]; then
		echo "deb $keys $mirror $1 main"
	elif [[ $1 == bookworm && $security ]]; then
		echo "deb $keys $security $1-security main"
	fi
}

# private_apt SUITE ARCH TOOL ARG...: run apt-get or apt-cache as on an empty system.
private_apt()
(
	local state=$RIG_CACHE/apt/$1-$2
	local options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
		-o Dir::Etc::Preferences=- -o "Dir::Etc::PreferencesParts=$state/empty"
		-o "Dir::State=$state" -o Dir::State::status=/dev/null -o "Dir::Cache=$state"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o APT::Install-Recommends=0
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3)

	mkdir -p "$state"/{lists/partial,archives/partial,empty}
	exec 8>"$state/lock"
	flock 8
	# Mirrors drop superseded packages, so old lists would name files that are gone.
	if [[ ! -e $state/updated || $(find "$state/updated" -mtime +0) ]]; then
		say "reading Debian's package lists for $1 $2"
		sources_list "$1" >"$state/sources.list"
		apt-get "${options[@]}" -qq --error-on=any update >&2
		touch "$state/updated"
	fi
	[[ $1 != *-backports ]] || options+=(-t "$1")
	"$3" "${options[@]}" "${@:4}"
)

# with_dependencies SUITE ARCH PACKAGE...: the names of all that installing them would bring.
with_dependencies()
{
	private_apt "$1" "$2" apt-get --simulate install "${@:3}" | awk '$1 == "Inst" { print $2 }'
}

# unpack SUITE ARCH PACKAGE...: download just these and unpack them in the current directory.
unpack()
{
	local debs=$RIG_CACHE/debs files file

	mkdir -p "$debs"
	files=$(cd "$RIG_CACHE" && private_apt "$1" "$2" apt-get download --print-uris "${@:3}" |
		cut -d' ' -f2)
	say "fetching $(($# - 2)) package(s) from $1 $2"
	(cd "$debs" && private_apt "$1" "$2" apt-get -qq download "${@:3}")
	for file in $files; do
		dpkg-deb --fsys-tarfile "$debs/$file" | tar -x --keep-directory-symlink
	done
}

# unpack_system SUITE ARCH PACKAGE...: the same with their dependencies, and with /usr merged.
unpack_system()
{
	local names dir link

	for dir in bin sbin lib lib64; do
		mkdir -p usr/$dir
		ln -s usr/$dir $dir
	done
	names=$(with_dependencies "$@")
	# shellcheck disable=SC2086
	unpack "$1" "$2" $names
	# Seen from outside, an absolute link would lead to this machine's file.
	find usr -type l -lname '/*' | while read -r link; do
		ln -sfnT "$(realpath -ms --relative-to="/${link%/*}" "$(readlink "$link")")" "$link"
	done
}

# unpack_linux_source VERSION [PATH...]: those parts of the kernel's source, or all of it.
unpack_linux_source()
{
	local name=linux-source-$1

	shift
	unpack bookworm amd64 "$name"
	tar -xf "usr/src/$name.tar.xz" --strip-components=1 "${@/#/$name/}"
	rm -r usr/src usr/share
}

# linux_tools: print the directory that holds kselftest and checkpatch, laid out as in Linux.
linux_tools()
{
	cached linux-tools unpack_linux_source 6.12 \
		tools/testing/selftests/{kselftest,kselftest.h,kselftest_harness.h} \
		tools/testing/selftests/{lib.mk,run_kselftest.sh} \
		scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
}

# linux_pmu: print the directory that holds perf's event tables and Linux's x86 PMU drivers.
linux_pmu()
{
	cached linux-pmu unpack_linux_source 6.12 tools/perf/pmu-events/arch/x86 arch/x86/events \
		tools/perf/tests/parse-events.c
}

# unpack_newest_source PATH...: those parts of the source of the kernel called "newest".
unpack_newest_source()
{
	local suite name

	suite=$(table "$RIG/kernels" | awk '$1 == "newest" { print $2 }')
	name=$(with_dependencies "$suite" amd64 linux-source | grep '^linux-source-[0-9]')
	unpack "$suite" amd64 "$name"
	tar -xf "usr/src/$name.tar.xz" --strip-components=1 "${@/#/$name/}"
	rm -r usr/src usr/share
}

# linux_newest: the same as linux_pmu for the newest kernel, with its lists of CPUs and energy units.
linux_newest()
{
	cached linux-newest unpack_newest_source tools/perf/pmu-events/arch/x86 arch/x86/events \
		arch/x86/include/asm/intel-family.h arch/x86/kernel/cpu/amd.c \
		tools/power/x86/turbostat/turbostat.c
}
