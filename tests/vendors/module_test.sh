#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module's lists of Intel models against the newest Linux. The rig simulates few of them.

. tests/tap.sh

linux=$(tests/rig/locate linux-newest) || exit
turbostat=$linux/tools/power/x86/turbostat/turbostat.c

# ours FILE ARRAY: its model numbers, but for a Silvermont that only the manual has.
ours()
{
	grep "^static const u8 $2\[\]" "$1" | grep -o '0x[0-9a-f]*' | grep -vx 0x5d | sort
}

# numbers: those in family 6 of the models that standard input names, or has patterns for.
numbers()
{
	local names

	names=$(paste -sd'|')
	sed -n 's/^#define INTEL_\(\w*\)\s*IFM(6, \(0x..\)).*/\1 \L\2/p' \
		"$linux/arch/x86/include/asm/intel-family.h" |
		grep -E "^($names) " | cut -d' ' -f2 | sort
}

# with_feature FIELD: the models for which turbostat sets it. It knows more than the drivers.
with_feature()
{
	awk -v field="$1" '
		/^static const struct platform_features/ { platform = "&" $5 }
		$1 == "." field && $3 == "1," { has[platform] }
		$1 == "{" && $3 in has { print substr($2, 7, length($2) - 7) }' "$turbostat"
}

# agree FILE ARRAY MODEL...
agree()
{
	local wanted

	wanted=$(printf '%s\n' "${@:3}" | numbers)
	[[ $wanted ]]
	diff <(echo "$wanted") <(ours "$1" "$2")
}

later_atoms()
{
	comm -23 <(numbers <<<'ATOM_\w*') <(numbers <<<'ATOM_(BONN|SALT|SILVER|AIR|GOLD|TRE)\w*') |
		diff - <(ours kmod/pmu/intel.c later_atoms)
}

check "servers with a fixed unit for memory" \
	agree kmod/source/msr.c fixed_ram_unit "$(with_feature has_fixed_rapl_unit)"
check "servers with a fixed unit for the platform" \
	agree kmod/source/msr.c fixed_psys_unit "$(with_feature has_fixed_rapl_psys_unit)"
check "Atoms with another formula for the unit" \
	agree kmod/source/msr.c other_formula 'ATOM_(SILVER|AIR)MONT\w*' "$(with_feature has_rapl_divisor)"
check "Nehalem and Westmere" agree kmod/pmu/intel.c nehalem_and_westmere '(NEHALEM|WESTMERE)\w*'
check "Haswell" agree kmod/pmu/intel.c haswell 'HASWELL\w*'
check "Broadwell" agree kmod/pmu/intel.c broadwell 'BROADWELL\w*'
check "Goldmont" agree kmod/pmu/intel.c goldmont 'ATOM_GOLDMONT\w*'
check "Tremont" agree kmod/pmu/intel.c tremont 'ATOM_TREMONT\w*'
check "every later Atom" later_atoms
finish
