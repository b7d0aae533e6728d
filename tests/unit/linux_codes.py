#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Print what Linux's PMU drivers say of each CPU, for linux_test.c to compare with rawpmc.

Usage: linux_codes.py LINUX_SOURCE [newest]. The lines are, with numbers in hex:

    name CPU CORE NAME SELECTOR EXTRA_VALUE     a selector of 0 if the CPU lacks the event
    counters CPU CORE - CODE MASK
    extra CPU CORE - CODE 0                     the code needs an extra register
    model SIGNATURE 0 NAME 0 0                  a CPU to know, by that name unless it is "-"

CORE is 1 for a hybrid's efficient cores, and otherwise 0.
"""
import re
import sys
from pathlib import Path

# CPU and core: the prefixes of Linux's cache events, offcore values, constraints, extra registers.
CPUS = {
    "pentium-m 0": "p6 - p6 -",
    "core-duo 0": "- - intel_core -",
    "core-2 0": "core2 - intel_core2 -",
    "nehalem 0": "nehalem nehalem intel_nehalem nehalem",
    "westmere 0": "westmere nehalem intel_westmere westmere",
    "sandy-bridge 0": "snb snb intel_snb snb",
    "ivy-bridge 0": "snb snb intel_ivb snb",
    "haswell 0": "hsw hsw intel_hsw snbep",
    "broadwell 0": "hsw hsw intel_bdw snbep",
    "skylake 0": "skl skl intel_skl skl",
    "ice-lake 0": "skl skl intel_icl icl",
    "sapphire-rapids 0": "glc - intel_glc glc",
    "granite-rapids 0": "glc - intel_glc rwc",
    "lunar-lake 0": "glc - intel_lnc lnc",
    "bonnell 0": "atom - - -",
    "silvermont 0": "slm slm - slm",
    "knights-landing 0": "slm knl - knl",
    "goldmont 0": "glm glm - glm",
    "goldmont-plus 0": "glp glp - glm",
    "tremont 0": "glp tnt - tnt",
    "alder-lake 1": "glp - - grt",
    "sierra-forest 0": "glp - - cmt",
    "lunar-lake 1": "glp - - cmt",
    "k10 0": "amd - - -",
    "zen-1 0": "f17h - - -",
    "zen-3 0": "f17h - - -",
    "zen-4 0": "f17h - - -",
    "zen-5 0": "f17h - - -",
    "zen-6 0": "f17h - - -",
}

# What Linux has added or corrected since 6.12. An extra register that is not programmed is "omr".
NEWEST = {
    "ice-lake-sp 0": "skl snc intel_icl icl",
    "sapphire-rapids 0": "glc glc intel_glc glc",
    "emerald-rapids 0": "glc glc intel_glc glc",
    "granite-rapids 0": "glc glc intel_glc rwc",
    "diamond-rapids 0": "pnc omr intel_pnc pnc",
    "alder-lake 0": "adl_glc adl_glc intel_glc glc",
    "bartlett-lake 0": "adl_glc adl_glc intel_glc glc",
    "meteor-lake 0": "adl_glc adl_glc intel_glc rwc",
    "lunar-lake 0": "adl_glc lnc intel_lnc lnc",
    "arrow-lake 0": "adl_glc arl_lnc intel_lnc lnc",
    "panther-lake 0": "adl_glc lnc intel_lnc lnc",
    "nova-lake 0": "pnc omr intel_pnc pnc",
    "alder-lake 1": "glp grt intel_grt grt",
    "meteor-lake 1": "glp cmt intel_grt cmt",
    "sierra-forest 0": "glp cmt intel_grt cmt",
    "lunar-lake 1": "glp skt intel_skt cmt",
    "arrow-lake 1": "glp skt intel_skt cmt",
    "panther-lake 1": "glp skt intel_skt cmt",
    "clearwater-forest 0": "glp dkt intel_skt cmt",
    "nova-lake 1": "glp omr intel_arw arw",
}

GENERIC_MAPS = {"pentium-m 0": "p6", "k10 0": "amd", "zen-1 0": "amd_zen1", "zen-3 0": "amd_zen2",
                "zen-4 0": "amd_zen4", "zen-5 0": "amd_zen4", "zen-6 0": "amd_zen4"}

# (CPUs, name): the selector or offcore value in place of the one in Linux's arrays.
CHANGES = {
    # Linux makes these itself, in intel_pmu_init().
    ("ivy-bridge", "dTLB-load-misses"): 0x8108,
    ("tremont|.*-(lake|forest)", "iTLB-loads"): 0,
    ("broadwell", "LLC-load-misses"): 0x3FBC000001,
    ("broadwell", "LLC-store-misses"): 0x3FBC000002,
    ("broadwell", "node-loads"): 0x1F84000001,
    ("broadwell", "node-stores"): 0x1F84000002,
    ("nehalem|westmere|sandy-bridge|ivy-bridge", "stalled-cycles-frontend"): 0x180010E,
    ("nehalem|westmere", "stalled-cycles-backend"): 0x1803FB1,
    ("sandy-bridge", "stalled-cycles-backend"): 0x18001B1,
    # Linux's codes are not in Intel's tables for these CPUs.
    ("sandy-bridge|ivy-bridge", "L1-dcache-loads"): 0x81D0,
    ("sandy-bridge|ivy-bridge", "L1-dcache-stores"): 0x82D0,
    (".*-(rapids|lake)", "branch-loads"): 0x00C4,
    (".*-(rapids|lake)", "branch-load-misses"): 0x00C5,
    (".*-lake 1|.*-forest", "iTLB-load-misses"): 0x0E85,
    ("nova-lake 1", "iTLB-load-misses"): 0,
}

CACHES = {"L1D": "L1-dcache", "L1I": "L1-icache", "LL": "LLC", "DTLB": "dTLB", "ITLB": "iTLB",
          "BPU": "branch", "NODE": "node"}
ACCESSES = {"OP_READ": "loads", "OP_WRITE": "stores", "OP_PREFETCH": "prefetches"}
MISSES = {"OP_READ": "load-misses", "OP_WRITE": "store-misses", "OP_PREFETCH": "prefetch-misses"}
GENERICS = ["CPU_CYCLES", "INSTRUCTIONS", "CACHE_REFERENCES", "CACHE_MISSES", "BRANCH_INSTRUCTIONS",
            "BRANCH_MISSES", "BUS_CYCLES", "STALLED_CYCLES_FRONTEND", "STALLED_CYCLES_BACKEND"]

DRIVERS = Path(sys.argv[1], "arch/x86/events")
SOURCE = "".join((DRIVERS / name).read_text() for name in ("intel/core.c", "intel/p6.c", "amd/core.c"))
SOURCE = re.sub(r"/\*.*?\*/|\\\n", "", SOURCE, flags=re.S)
MACROS = dict(re.findall(r"^#define\s+(\w+)[ \t]+(.*)", SOURCE, re.M))


def number(text: str) -> int:
    """The value of a C constant made of macros, bits and ors; 0 for Linux's -1."""
    text = re.sub(r"(?i)ull\b", "", re.sub(r"BIT(_ULL)?\(", "(1<<", text))
    text = re.sub(r"\b[A-Z]\w+", lambda name: str(number(MACROS[name[0]])), text)
    assert re.fullmatch(r"[-\s()|<&~0-9a-fA-Fx]+", text), text
    return max(int(eval(f"({text})")), 0)


def array(name: str) -> str:
    found = re.search(rf"\b{name}\s*\[[^=;]*=\s*\{{(.*?)\n\}};", SOURCE, re.S)
    assert found, name
    return found[1]


def cache_table(name: str) -> dict[str, int]:
    table = {f"{cache}-{kind}": 0 for cache in CACHES.values()
             for kind in [*ACCESSES.values(), *MISSES.values()]}
    cache = operation = ""
    for key, value in re.findall(r"C\((\w+)\s*\)\s*\]\s*=\s*([^{,]*)", array(name)):
        if key in CACHES:
            cache = CACHES[key]
        elif key in ACCESSES:
            operation = key
        else:
            table[f"{cache}-{(MISSES if key == 'RESULT_MISS' else ACCESSES)[operation]}"] = number(value)
    return table


def print_name(cpu: str, name: str, select: int, value: int = 0) -> None:
    for (cpus, changed), other in CHANGES.items():
        if changed == name and re.match(cpus, cpu):
            select, value = (select, other) if value else (other, 0)
    print(f"name {cpu} {name} {select:x} {value:x}")


def print_names(cpu: str, events: str, offcore: str) -> None:
    generic = dict(re.findall(r"HW_(\w+)\]\s*=\s*(\w+)",
                              array(GENERIC_MAPS.get(cpu, "intel") + "_perfmon_event_map")))
    for key in GENERICS:
        print_name(cpu, key.lower().replace("_", "-"), number(generic.get(key, "0")))
    if events == "-":
        return
    values = cache_table(f"{offcore}_hw_cache_extra_regs") if offcore not in ("-", "omr") else {}
    name = "amd_hw_cache_event_ids_f17h" if events == "f17h" else f"{events}_hw_cache_event_ids"
    for event, select in cache_table(name).items():
        if select not in (0x1B7, 0x12A):
            print_name(cpu, event, select)
        elif offcore == "omr":
            print_name(cpu, event, 0)
        elif values:  # Otherwise 6.12 has an older CPU's, and linux_test.c uses the JSON tables.
            print_name(cpu, event, select if values[event] else 0, values[event])


def print_constraints(cpu: str, prefix: str) -> None:
    """For each code that some row covers, the mask of the first such row, as Linux searches."""
    masks: dict[int, int] = {}
    for kind, text in re.findall(r"INTEL_(\w+)\(([^()]*)\)", array(f"{prefix}_event_constraints")):
        *codes, mask = map(number, text.split(","))
        for umask in (0, 1, 2, 4, 8, 0x10, 0x81) if "UEVENT" not in kind else (0,):
            for code in range(codes[0], codes[-1] + 1):
                masks.setdefault(code | umask << 8, mask)
    for code, mask in masks.items():
        print(f"counters {cpu} - {code:x} {mask:x}")


def print_models() -> None:
    """Intel's models from the P6 on, but the Pentium 4, and each generation of Zen."""
    text = Path(sys.argv[1], "arch/x86/include/asm/intel-family.h").read_text()
    for name, family, model in re.findall(r"#define INTEL_(\w+)\s+IFM\((\d+), 0x(\w+)\)", text):
        # Linux has neither a driver nor a table for these two.
        if family not in ("5", "15") and name not in ("FAM6_LAST", "CANNONLAKE_L", "LAKEFIELD"):
            print(f"model GenuineIntel-{family}-{model} 0 - 0 0")
    text = Path(sys.argv[1], "arch/x86/kernel/cpu/amd.c").read_text()
    text = text[text.index("Figure out Zen generations"):]
    for family, body in re.findall(r"\n\tcase (\w+):(.*?)\n\t\t}", text[:text.index("\n\t}")], re.S):
        for cases, zen in re.findall(r"(.*?)X86_FEATURE_(ZEN\d)", body, re.S):
            for first, last in re.findall(r"case (\w+) \.\.\. (\w+)", cases):
                for model in range(number(first), number(last) + 1):
                    print(f"model AuthenticAMD-{number(family)}-{model:x} 0 {zen} 0 0")


def main() -> None:
    newest = sys.argv[2:] == ["newest"]
    if newest:
        print_models()
    for cpu, prefixes in (CPUS | NEWEST if newest else CPUS).items():
        events, offcore, constraints, extras = prefixes.split()
        print_names(cpu, events, offcore)
        if constraints != "-":
            print_constraints(cpu, constraints)
        if extras != "-":
            for code in re.findall(r"EXTRA_REG\((\w+)", array(f"intel_{extras}_extra_regs")):
                print(f"extra {cpu} - {number(code):x} 0")


main()
