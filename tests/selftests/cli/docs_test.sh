#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Run the commands of the README and the tutorial, as the Markdown has them.
#
# A command in a "sh" block must succeed and print something. One in a "console" block must also
# print each line that the page shows after it; support/shown.awk says how closely.

here=$(cd "$(dirname "$0")" && pwd)
count=0
status=0

if [ "${RAWPMC_RIG_CPU-} ${RAWPMC_RIG_KERNEL-}" != 'skylake 6.1' ]; then
	echo '1..0 # SKIP the manual shows the output of the simulated Skylake under Linux 6.1'
	exit 4
fi

# A guest has no apt, compiler, make or gnuplot, and its module is loaded already.
is_left_out()
{
	case $1 in
	'sudo apt-get install '* | 'make && sudo make install '* | 'sudo insmod rawpmc.ko') ;;
	'make demo '* | 'make demo-'* | 'make shell '* | 'make test '*) ;;
	'cc -O2 -g examples/matrix.c '* | 'rawpmc plot '*) ;;
	'cp examples/orders.cpp .' | *'c++ -O2 -g orders.cpp '*) ;;
	*) return 1 ;;
	esac
}

# split_page PAGE: write each command to NNN.command, and what the page shows of it to NNN.shown.
split_page()
{
	awk '
	function begin(command) {
		name = sprintf("%03d", ++number)
		print command >(name ".command")
		printf "" >(name ".shown")
	}
	/^```/ { block = substr($0, 4); next }
	block == "sh" && sub(/\\$/, "") { start = start $0; next }
	block == "sh" && NF { begin(start $0); start = "" }
	block == "console" && sub(/^\$ /, "") { begin($0); next }
	block == "console" { print >(name ".shown") }
	' "$1"
}

# behaves COMMAND SHOWN
# shellcheck disable=SC2317 # report() calls it.
behaves()
{
	case $1 in
	*'#'*Ctrl-C*) timeout -s INT 1 sh -c "exec $1" ;;
	*) sh -c "$1" ;;
	esac >printed 2>&1 && [ -s printed ] && awk -f "$here/shown.awk" printed "$2"
}

# report NAME COMMAND...
report()
{
	name=$1
	shift
	: >printed
	if "$@"; then
		echo "ok $((count += 1)) $name"
	else
		tail -n 40 printed | sed 's/^/# /'
		echo "not ok $((count += 1)) $name"
		status=1
	fi
}

export COLUMNS=120
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for page in README.md tutorial.md; do
	mkdir "$scratch/$page" && cd "$scratch/$page" || exit
	ln -s "$(command -v matrix)" matrix
	cp "$here"/orders* .
	# Any program will do for "./program", and this one is quick.
	echo '#!/bin/sh' >program
	chmod +x program
	split_page "$here/$page"
	report "$page shows some output" grep -q . ./*.shown
	for file in *.command; do
		command=$(cat "$file")
		if is_left_out "$command"; then
			echo "# left out: $command"
		else
			report "$page: $(sed 's/ *#.*//' "$file")" behaves "$command" "${file%.*}.shown"
		fi
	done
done
echo "1..$count"
exit $status
