#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# guest.sh MODULE LIBRARY FUNCTION [ARG...]: the guest's half of compat_test.sh. MODULE and LIBRARY
# are versions, or "-" for what the rig has put in place.

set -eu
HERE=$(realpath "$(dirname "$0")")

fail()
{
	echo "$*"
	exit 1
}

# csv_column NAME: the sum of that column of the CSV on the standard input.
csv_column()
{
	awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; next }
		column { sum += $column } END { printf "%.0f\n", sum }'
}

# expect WHAT SEEN LOW [HIGH]
expect()
{
	[ "$2" -ge "$3" ] && [ "$2" -le "${4-$3}" ] && return
	fail "$1 is $2, not $3${4+ to $4}"
}

# run_suite PROGRAM [TEST...]: all of its tests but those have to pass, and none may skip.
run_suite()
{
	program=$1
	shift
	# shellcheck disable=SC2046 # One option and one name for each.
	"$program" $(for name; do echo "-T $name"; done) >/tmp/suite 2>&1 || true
	grep 'Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0 ' /tmp/suite ||
		fail "$(grep -v -e RUN -e ' OK ' -e '^ok' /tmp/suite)"
}

# One command measures and records a loop of 2,000,000 instructions, while another follows it.
measure_and_follow()
{
	echo "$1 measures, $2 follows"
	rm -f /tmp/run.rpmc
	"$1" record -c 2 --task -e instructions:u,page-faults -i 1ms -o /tmp/run.rpmc -- \
		steps sleep:500 region:1000000 2>/tmp/notes &
	sleep 0.3
	"$HERE/released/read_ring" 2 >/tmp/ring &
	"$2" follow -c 2 --csv >/tmp/rows 2>/tmp/follower || fail "$(cat /tmp/follower)"
	wait
	total=$("$1" report /tmp/run.rpmc --csv | csv_column instructions:u)
	# The rest is mostly the dynamic linker's work on libpfm4.
	expect "the total" "$total" 2000000 3000000
	expect "the total that the current command reads" \
		"$("$HERE/current/rawpmc" report /tmp/run.rpmc --csv | csv_column instructions:u)" "$total"
	expect "the ring's last total" "$(tail -n 1 /tmp/ring | cut -d ' ' -f 3)" "$total"
	expect "the follower's total" "$(csv_column instructions:u </tmp/rows)" 2000000 "$total"
	expect "the region" \
		"$("$1" report /tmp/run.rpmc --regions --csv | head -n 2 | csv_column total)" \
		2000000 2000200

	rm /tmp/run.rpmc
	# The guest's CPUs take turns, so one can miss a tick this short. That gives status 4.
	"$1" record -e instructions:u --ip -i 100us -o /tmp/run.rpmc -- steps spin:3000000 \
		2>/tmp/notes || [ $? = 4 ] || fail "$(cat /tmp/notes)"
	for reader in "$1" "$HERE/current/rawpmc"; do
		"$reader" report /tmp/run.rpmc --hotspots | grep -m 1 -e spin -e main ||
			fail "no hotspot"
	done
}

# The released programs and selftests, as built in directory $1.
released_programs()
{
	PATH=$HERE/$1:$PATH
	# The first expects a name of 48 bytes to be refused, as does the flood of marks. The others
	# assert that a structure or a record has not grown.
	run_suite abi_test marks_reject_strangers_and_bad_names config_rejects_unknown_tail \
		config_rejects_unknown_cpu_tail a_ring_describes_its_request_without_the_addresses \
		a_new_ring_holds_nothing_of_an_old_one_or_of_the_kernel
	# The grown library is not optimised, and the first three hold it to a number of instructions.
	if [ "$LD_LIBRARY_PATH" = "$HERE/grown" ]; then
		run_suite region_test a_region_is_exact_apart_from_its_stated_cost \
			regions_nest_and_survive_migration_and_neighbours \
			with_nothing_measuring_a_mark_makes_no_system_call \
			a_flood_of_marks_is_cut_to_the_rate
	else
		run_suite region_test a_flood_of_marks_is_cut_to_the_rate
	fi
	measure_and_follow "$HERE/released/rawpmc" "$HERE/released/rawpmc"
	rawpmc -c 2 -e instructions -i 10ms -d 300ms -o /dev/null 2>/dev/null &
	sleep 0.2
	expect "the number of the example's records" "$(read_ring 2 | wc -l)" 31 32
	wait
}

# $1 is the module's version.
mixtures()
{
	for library in current grown; do
		for caller in released current grown; do
			echo "$caller caller, $library library"
			LD_LIBRARY_PATH=$HERE/$library "$HERE/$caller/sizes" "$1"
		done
	done
	measure_and_follow "$HERE/released/rawpmc" "$HERE/grown/rawpmc"
	measure_and_follow "$HERE/current/rawpmc" "$HERE/released/rawpmc"
	measure_and_follow "$HERE/grown/rawpmc" "$HERE/current/rawpmc"
}

# The first region of each program counts as much as a later one.
first_regions()
{
	for program; do
		rm -f /tmp/run.rpmc
		rawpmc record -e instructions:u -o /tmp/run.rpmc -- \
			"$HERE/$program" region:1 region:1 2>/tmp/notes
		rawpmc report /tmp/run.rpmc --regions --csv | grep -v elapsed_ns | tee /tmp/rows
		cost=$(csv_column cost </tmp/rows)
		expect "the number of calls" "$(csv_column calls </tmp/rows)" 2
		expect "the dearer region" "$(csv_column max </tmp/rows)" "$(csv_column min </tmp/rows)"
		expect "the region" "$(csv_column max </tmp/rows)" "$cost" $((cost + 10))
	done
}

[ "$1" = - ] || insmod "$HERE/$1/rawpmc.ko"
[ "$2" = - ] || export LD_LIBRARY_PATH="$HERE/$2"
echo 0 >/proc/sys/kernel/nmi_watchdog
shift 2
"$@"
