# SPDX-License-Identifier: GPL-2.0
# awk -f shown.awk PRINTED SHOWN: fail unless a command printed each line that the manual shows.
# The manual also has to show every row of a table, which is an indented line, or else have "...".
#
# Words must be the same, and figures within a tenth. Small figures, times and the rows of single
# intervals depend on where the kernel's ticks fall, so for those any number will do. So does the
# verdict on a time.

function words(line, list) {
	gsub(/,/, "", line)
	gsub(/[0-9.]+ (ns|us|ms|s)/, "TIME", line)
	if (line ~ / elapsed_ns /)
		sub(/(lower|higher|within noise)$/, "VERDICT", line)
	return split(line, list)
}

function is_number(word) {
	return word ~ /^[-+]?[0-9][0-9.]*$/
}

function is_near(shown, got) {
	return shown * shown < 80 * 80 || (got - shown) * (got - shown) * 100 <= shown * shown
}

function matches(shown_line, printed_line,    shown, got, count, timed, i) {
	count = words(shown_line, shown)
	if (count != words(printed_line, got))
		return 0
	timed = shown_line ~ /^ *[0-9]+\.[0-9][0-9][0-9]+ | (elapsed|time)_ns /
	for (i = 1; i <= count; i++) {
		if (!is_number(shown[i]) || !is_number(got[i])) {
			if (shown[i] != got[i])
				return 0
		} else if (!timed && !is_near(shown[i] + 0, got[i] + 0)) {
			return 0
		}
	}
	return 1
}

function complain(fault, text) {
	print "# " fault ": " text
	failed = 1
}

FILENAME == ARGV[1] {
	printed[++lines] = $0
	next
}

$1 == "..." {
	abridged = 1
	next
}

NF {
	shows_output = 1
	found = 0
	for (line = 1; line <= lines; line++)
		if (matches($0, printed[line]))
			found = is_shown[line] = 1
	if (!found)
		complain("not printed", $0)
}

END {
	for (line = 1; line <= lines && shows_output && !abridged; line++)
		if (printed[line] ~ /^ / && !is_shown[line])
			complain("not shown", printed[line])
	exit failed
}
