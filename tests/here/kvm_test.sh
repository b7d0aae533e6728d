#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test-here" on a machine that is not the simulator, as far as it can tell: a guest of KVM.

. tests/tap.sh

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

# The second time, KVM's host keeps the counters, so the guest's stand still.
# shellcheck disable=SC2016 # the guest's shell expands these
tests/rig/boot --kvm --cpu zen2 --no-load --timeout 900 --only 'counting task region lifetime' \
	--out "$out" --add tests/here --add tests/rig/tally.awk -- '
	mkdir rig && mv tally.awk rig
	here/run selftests /out/report >/dev/null
	echo $? >/out/status
	host-counters hold 6
	echo true >selftests/run_kselftest.sh
	here/run selftests /out/report >/dev/null
	echo $? >>/out/status
	host-counters release
	[ ! -e /sys/module/rawpmc ]' >"$out/log" 2>&1
check "it leaves the module unloaded" test $? = 0

check "it passes, and then fails" diff <(printf '0\n1\n') "$out/status"
check "the report has the machine" grep -q '^vendor_id.*AMD' "$out/report.old"
check "and the doctor" grep -q 'general 5' "$out/report.old"
check "and both tools' counts" test "$(grep -cE '^instructions:u +(rawpmc|perf) +(2000|1999)[0-9]{4} ' "$out/report.old")" = 2
check "and the selftests" grep -qE '^[1-9][0-9]+ passed, 0 failed' "$out/report.old"
check "what is not safe is skipped" grep -q '^skipped .*it needs the simulated PMU' "$out/report.old"
check "counters that stand still fail" grep -q 'beside perf: FAILED' "$out/report"
finish
