#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# list, explain and doctor as a user without the module meets them.

tree=$(dirname "$0")/../data/perfmon
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
count=0
failed=0

# check NAME STATUS PATTERN ARGUMENT...: the output has PATTERN, or lacks it after a leading "!".
check()
{
	local name=$1 status=$2 pattern=${3#!} wanted=0 output actual found

	[[ $3 == !* ]] && wanted=1
	shift 3
	output=$("$RAWPMC" "$@" 2>&1)
	actual=$?
	grep -qE -- "$pattern" <<<"$output"
	found=$?
	count=$((count + 1))
	if [ $actual = "$status" ] && [ $found = $wanted ]; then
		echo "ok $count $name"
		return
	fi
	printf 'status %s\n%s\n' $actual "$output" | head -n 20 | sed 's/^/# /'
	echo "not ok $count $name"
	failed=1
}

# bad_table NAME PATTERN JSON
bad_table()
{
	printf '%s' "$3" >"$scratch/bad.json"
	check "$1" 2 "$2" list --cpu skylake --events "$scratch/bad.json"
}

echo "TAP version 13"

check "explain names a P6 code" 0 'L2_RQSTS' explain 0x0f2e --cpu pentium-m
check "explain decodes line states" 0 'state S, E, M$' explain r0e2e --cpu 'Pentium M'
check "explain says what counts nothing" 0 'counts nothing' explain 0x002e --cpu pentium-m
check "explain says what is undefined" 0 'undefined.*0x4f2e' explain 0x0f2e --cpu skylake
check "explain finds libpfm4's name" 0 'UOPS_ISSUED.STALL_CYCLES' explain 0x1c3010e --cpu skl
check "explain gives the counters" 0 'counters +general 1$' explain mul --cpu pentium-m
check "explain covers both types of core" 0 'on Alder Lake E-core' explain cycles --cpu alderlake
check "explain gives a table's errata" 0 'errata +XYZ001' explain 0x20d1 --cpu skylake --events "$tree"
check "explain says where a code is from" 0 'source +.*sample.json' \
	explain sample.plain --cpu skylake --events "$tree"
check "explain gives the reason for a refusal" 2 'refused.*PEBS' explain 0x01cd --cpu skylake
check "explain knows software events" 0 'sgx_encl_ewb' explain epc-evictions
check "explain suggests near names" 2 'did you mean cycles' explain cylces --cpu k8
check "explain needs an event" 2 'needs an event' explain
check "an unknown CPU lists the known" 2 'pentium-m' explain cycles --cpu pentium-z

check "list works on this machine" 0 '^  instructions +0x00c0' list
check "list searches descriptions" 0 'L2_RQSTS.I +0x012e' list --cpu pentium-m l2 MISSES
check "list leaves the rest out" 0 '!cycles' list --cpu pentium-m l2 misses
check "list takes wildcards" 0 'MEM_LOAD_RETIRED.L3_MISS' list --cpu skylake 'mem_load*:l3'
check "list shows the CPU's presets" 0 'ports .*port2-uops' list --cpu skylake port
check "list fails when nothing matches" 1 'no event .* matches' list --cpu skylake zzzz
check "list marks what is refused" 0 'SAMPLE.LATENCY .*Refused' list --cpu skylake --events "$tree"
check "--names gives bare names" 0 '^SAMPLE.PLAIN$' list --names --cpu skylake --events "$tree"
check "--names gives nothing else" 0 '! |SAMPLE.LATENCY' list --names --cpu skylake --events "$tree"

cp "$tree/NEW/sample.json" "$scratch/icelake_core.json"
check "a file's name chooses the CPU" 0 '^Ice Lake, /' list sample --events "$scratch/icelake_core.json"
check "a file for another CPU is noted" 0 'is for Ice Lake' \
	list sample --cpu skylake --events "$scratch/icelake_core.json"

cp -r "$tree" "$scratch/windows"
sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' "$scratch/windows/mapfile.csv" "$scratch/windows/NEW/sample.json"
check "files saved on Windows are read" 0 'SAMPLE.PLAIN +0x20d1' \
	list --cpu skylake --events "$scratch/windows"

tr ',\n' ';\r' <"$tree/mapfile.csv" >"$scratch/windows/mapfile.csv"
check "a spreadsheet's mapfile is read" 0 SAMPLE.PLAIN list --cpu skylake --events "$scratch/windows"
check "a tree that lacks the CPU is noted" 0 'no table for Haswell' list --cpu hsw --events "$tree"

printf '[{"EventName": "A", "EventCode": "1", "BriefDescription": "\\u001b[2J"}]' >"$scratch/odd.json"
check "a table cannot drive the terminal" 0 '\\x1b\[2J' list --cpu skylake --events "$scratch/odd.json"

check "nor does an escape get through" 0 $'!\e' list --cpu skylake --events "$scratch/odd.json"

check "a missing file is refused" 2 'cannot read .*none.json' list --events "$scratch/none.json"
check "a tree needs its mapfile" 2 'mapfile.csv' list --events "$scratch"
bad_table "an empty file is refused" 'nothing to read' ''
bad_table "broken JSON is refused by line" 'bad.json:2: ' $'{\n"Events": [}'
bad_table "a file without events is refused" 'no core events' '{"Metrics": []}'
bad_table "a bad field is named" '\(A\) .*"UMask"' '[{"EventName": "A", "EventCode": "1", "UMask": "0x100"}]'
bad_table "a broken event is refused by line" 'bad.json:3: ' $'[{"EventName": "A", "EventCode": "1"},\n{"EventName": "B",\n"EventCode": 0x2}]'
bad_table "an entry behind // is no entry" 'bad.json:2: .*no comments' \
	$'[\n// {"EventName": "A", "EventCode": "1"},\n{"EventName": "A", "EventCode": "2"}]'

# named_twice NAME STATUS PATTERN SECOND_ENTRY
named_twice()
{
	printf '[{"EventName": "A.B", "EventCode": "1"}, %s]' "$4" >"$scratch/twice.json"
	check "$1" "$2" "$3" explain a.b --cpu skylake --events "$scratch/twice.json"
}

named_twice "two entries of one name are refused" 2 'two different' '{"EventName": "a:b", "EventCode": "2"}'
named_twice "a mere repeat is not" 0 'event +0x01$' '{"EventName": "A.B", "EventCode": "1"}'
named_twice "a fault in another entry is found" 2 'duplicate object key' '{"UMask": "1", "UMask": "2"}'
bad_table "two metrics of one name are refused" 'metric m: .*two different' \
	'[{"MetricName": "m", "MetricExpr": "1"}, {"MetricName": "M", "MetricExpr": "2"}]'
bad_table "a missing code is named" '"EventCode"' '[{"EventName": "A"}]'

for command in list explain doctor; do
	check "$command has help with examples" 0 '^Examples:' $command --help
	check "$command refuses an unknown option" 2 "unknown option '--bogus'" $command --bogus
done
check "the help names diff" 0 "rawpmc diff" --help
check "doctor refuses an absent CPU" 2 'offline or absent' doctor -c 8000

echo "1..$count"
exit $failed
