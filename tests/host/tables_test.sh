#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "rawpmc tables" on Linux's real tables, and on made-up ones from archives and a local server.

. tests/tap.sh

scratch=$(mktemp -d)
trap '[[ -z $server ]] || kill $server; rm -rf "$scratch"' EXIT
linux=$(tests/rig/locate linux-pmu) || exit
to="$scratch/some where"
server=

install()
{
	"$RAWPMC" tables install --to "$to" "$@"
}

# refused STATUS PATTERN SOURCE: and what was installed stays as it was.
refused()
{
	local before output status=0

	before=$(find "$to" -printf '%P %i\n' | sort)
	output=$(install "$3" 2>&1) || status=$?
	echo "$output"
	((status == $1))
	grep -qE -- "$2" <<<"$output"
	[[ $(find "$to" -printf '%P %i\n' | sort) == "$before" ]]
}

# all_resolve CPU DIRECTORY MINIMUM: every core event of Linux's table is listed.
all_resolve()
{
	python3 - "$linux/tools/perf/pmu-events/arch/x86/$2" <<-'END' | sort -u >"$scratch/wanted"
		import glob, json, sys
		for name in glob.glob(sys.argv[1] + "/*.json"):
		    for event in json.load(open(name)):
		        if "EventName" in event and event.get("Unit", "cpu").startswith("cpu"):
		            if "0x3F6" not in event.get("MSRIndex", ""):
		                print(event["EventName"])
	END
	(($(wc -l <"$scratch/wanted") >= $3))
	"$RAWPMC" list --names --cpu "$1" --events "$to/pmu-events" | sort -u >"$scratch/listed"
	diff /dev/null <(comm -23 "$scratch/wanted" "$scratch/listed")
}

from_linux()
{
	(umask 077 && install "$linux") | grep -E "^Installed [0-9]{2} tables in $to/pmu-events$"
	diff /dev/null <(find "$to" -name 'uncore-[!m]*' -o -name '.*' -o ! -perm -o=r)
	"$RAWPMC" tables --cpu zen4 --events "$to/pmu-events" | grep -E 'amdzen4: 336 events, [0-9]+ metrics'
}

# picks CPU PATTERN
picks()
{
	"$RAWPMC" tables --cpu "$1" --events "$to/pmu-events" 2>&1 | grep -- "$2"
}

from_archive()
{
	install "$scratch/served/linux.tar.xz"
	[[ ! -e $to/pmu-events/amdzen4 ]]
	"$RAWPMC" explain sample_wide_code --cpu zen4 --events "$to/pmu-events"
}

from_url()
{
	install "$url/perfmon.tar.gz"
	[[ -d $to/pmu-events ]]
	"$RAWPMC" explain sample.plain --cpu skylake --events "$to/perfmon"
}

# with_failed_rename WHEN: install again, while those of the renames fail.
with_failed_rename()
{
	strace -qo /dev/null -e "inject=/^rename:error=EIO:when=$1" \
		"$RAWPMC" tables install --to "$to" tests/data/perfmon
}

survives_failed_renames()
{
	local when

	for when in 1 2 2+; do
		with_failed_rename $when || true
		"$RAWPMC" explain sample.plain --cpu skylake --events "$to/perfmon"
	done
	(! with_failed_rename 1+ 2>&1) | grep 'cannot replace perfmon: .*nothing was changed'
	"$RAWPMC" explain sample.plain --cpu skylake --events "$to/perfmon"
}

mkdir -p "$scratch"/{served,empty,linux-9/tools/perf/pmu-events/arch}
cp -r tests/data/pmu-events "$scratch/linux-9/tools/perf/pmu-events/arch/x86"
tar -caf "$scratch/served/linux.tar.xz" -C "$scratch" linux-9
tar -caf "$scratch/served/perfmon.tar.gz" -C tests/data perfmon
echo '<html>' >"$scratch/served/page"
for copy in broken linked climbing garbled; do
	cp -r tests/data/pmu-events "$scratch/$copy"
done
sed -i 's/0x1e/many/' "$scratch/broken/amdnew/sample.json"
sed -i 's/(BD|/((BD|/' "$scratch/garbled/mapfile.csv"
ln -s "$scratch/served/page" "$scratch/linked/amdnew/outside.json"
sed -i 's|,amdnew,|,../broken/amdnew,|' "$scratch/climbing/mapfile.csv"

exec {lines}< <(exec python3 -u -m http.server --bind 127.0.0.1 -d "$scratch/served" 0 2>/dev/null)
server=$!
read -r -t 30 -u "$lines" _ _ _ _ _ port _ || exit
url=http://127.0.0.1:$port
export no_proxy=127.0.0.1

check "Linux's source installs, for all to read" from_linux
check "all of Alder Lake's names resolve" all_resolve alder-lake alderlake 300
check "all of Zen 4's names resolve" all_resolve zen4 amdzen4 336
check "a Zen 3 that the mapfile misses gets its own table" picks AuthenticAMD-25-30 amdzen3:
check "a table for an older Zen is not used" picks AuthenticAMD-26-50 'for Zen 5, so it is not used'
check "an archive replaces the tree" from_archive
check "a URL adds Intel's tree beside it" from_url
check "a failed rename keeps the installed tables" survives_failed_renames
check "a missing path is refused" refused 2 'cannot read' "$scratch/none"
check "a directory without tables is refused" refused 2 'no mapfile.csv' "$scratch/empty"
check "a bad event is refused by place" refused 2 'sample.json: entry 1 .*"UMask"' "$scratch/broken"
check "a bad pattern is refused" refused 2 'mapfile.csv: .*BD.* is not a regular' "$scratch/garbled"
check "a link out of the tree is refused" refused 2 'leads out' "$scratch/linked"
check "a path out of the tree is refused" refused 2 'leads out' "$scratch/climbing"
check "a page is no archive" refused 1 'not a tar archive' "$url/page"
check "a missing download is refused" refused 1 '404' "$url/none.tar"
finish
