#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""vendor_metrics.py DIRECTORY UNIT SMT SEED: evaluate one CPU's metrics without rawpmc.

It reads a directory of Linux's pmu-events tree, encodes each event from its entry,
makes up a count from the encoding as vendor_metrics_test.c does, and lets Python
evaluate the formula. Each line of output is a value, a verdict and a name.
"""
import json
import math
import re
import sys
from pathlib import Path

NAME = re.compile(r"#\w+|\d+\.?\d*(?:e-?\d+)?(?![\w.])|\w+@[^@]*@\w*|(?:\\.|[\w.:])+")
WORDS = {"if", "else", "min", "max", "d_ratio"}
MASK = 2**64 - 1
# Events that a fixed counter counts too go by their architectural codes.
FIXED = {"inst_retired.any": 0xC0, "cpu_clk_unhalted.thread": 0x3C, "cpu_clk_unhalted.core": 0x3C,
         "cpu_clk_unhalted.thread_any": 0x20003C, "topdown.slots": 0x1A4,
         "instructions": 0xC0, "cycles": 0x3C}
FIELDS = {"umask": (8, 0xFF), "edge": (18, 1), "any": (21, 1), "inv": (23, 1), "cmask": (24, 0xFF)}
KEYS = {"umask": "UMask", "edge": "EdgeDetect", "any": "AnyThread", "inv": "Invert",
        "cmask": "CounterMask"}
# The ordinary events that Intel's method gives in place of the metrics register.
REGISTER = {
    "topdown-retiring": "UOPS_RETIRED.SLOTS",
    "topdown-fe-bound": "IDQ_UOPS_NOT_DELIVERED.CORE",
    "topdown-be-bound": "TOPDOWN.BACKEND_BOUND_SLOTS",
    "topdown-bad-spec": "TOPDOWN.SLOTS - UOPS_RETIRED.SLOTS - IDQ_UOPS_NOT_DELIVERED.CORE"
                        " - TOPDOWN.BACKEND_BOUND_SLOTS",
    "topdown-heavy-ops": "UOPS_RETIRED.HEAVY",
    "topdown-br-mispredict": "TOPDOWN.BR_MISPREDICT_SLOTS",
    "topdown-mem-bound": "TOPDOWN.MEMORY_BOUND_SLOTS",
    "topdown-fetch-lat": "6 * IDQ_BUBBLES.CYCLES_0_UOPS_DELIV.CORE",
}


def made_up_count(key: int, seed: int) -> float:
    """Slots and cycles are large, so that few formulas end at their max(0, ...)."""
    mixed = ((key + seed) * 0x9E3779B97F4A7C15) & MASK
    mixed = ((mixed ^ mixed >> 31) * 0x9E3779B97F4A7C15) & MASK
    factor = {0x1A4: 30, 0x3C: 8, 0x20003C: 12, 0x76: 8}.get(key, 1)
    return float((2**19 + (mixed >> 44)) * factor)


class Cpu:
    def __init__(self, directory: Path, unit: str, smt: int, seed: int) -> None:
        files = [json.loads(path.read_text()) for path in sorted(directory.glob("*.json"))]
        entries = [entry for file in files if isinstance(file, list) for entry in file
                   if entry.get("Unit", unit) == unit]
        self.events = {e["EventName"].lower(): e for e in entries if "EventName" in e}
        self.metrics = {e["MetricName"]: e for e in entries if "MetricExpr" in e}
        self.constants = {"#SMT_on": smt, "#core_wide": 1 - smt, "#has_pmem": 0}
        self.seed = seed
        self.known: dict[str, float] = {}

    def count(self, text: str) -> float:
        if "@" in text:
            pmu, inside, mode = text.split("@")
            if pmu == "msr" and inside.split(",")[0] == "tsc":
                return made_up_count(0, self.seed)
        else:
            inside, _, mode = text.partition(":")
        name, *terms = inside.split(",")
        if name in REGISTER:
            return self.evaluate(REGISTER[name])
        if name.lower() in FIXED:
            key = FIXED[name.lower()]
        else:
            entry = self.events[name.lower()]
            code = int(entry.get("EventCode", "0").split(",")[0], 0)
            key = code & 0xFF | code >> 8 << 32
            for field, (shift, _) in FIELDS.items():
                key |= int(entry.get(KEYS[field], "0").split(",")[0], 0) << shift
            # Either of two codes selects an extra register, whose value says what is counted.
            if int(entry.get("MSRValue", "0"), 0):
                key = key & ~0xFFFF ^ int(entry["MSRValue"], 0) << 8 & MASK
        for term in terms:
            field, _, value = term.partition("=")
            shift, mask = FIELDS[field]
            key = key & ~(mask << shift) | int(value or "1", 0) << shift
        # Intel has two codes for these cycles.
        key = 0x300 if key == 0x13C else key
        return made_up_count(key ^ {"": 0, "u": 1 << 16, "k": 1 << 17}[mode], self.seed)

    def value(self, name: str) -> float:
        if name not in self.known:
            if name in self.metrics:
                self.known[name] = self.evaluate(self.metrics[name]["MetricExpr"])
            elif name.startswith("#"):
                self.known[name] = self.constants[name]
            else:
                self.known[name] = 0.5 if name == "duration_time" else self.count(name)
        return self.known[name]

    def evaluate(self, text: str) -> float:
        def translate(match: re.Match[str]) -> str:
            word = match.group()
            if word in WORDS or re.fullmatch(r"[\d.e-]+", word):
                return word
            return "value(%r)" % word.replace("\\", "")

        python = NAME.sub(translate, text).replace("&", " and ").replace("|", " or ")
        scope = {"__builtins__": {}, "value": self.value, "min": min, "max": max,
                 "d_ratio": lambda a, b: a / b if b else 0}
        return float(eval(python, scope))

    def attempt(self, text: str) -> float:
        try:
            return self.evaluate(text)
        except (KeyError, ZeroDivisionError, TypeError, SyntaxError):
            return math.nan


def main() -> None:
    cpu = Cpu(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    for name, entry in cpu.metrics.items():
        scale = re.match(r"[\d.]+([eE]-?\d+)?", entry.get("ScaleUnit", "1"))
        assert scale
        print(repr(cpu.attempt(entry["MetricExpr"]) * float(scale.group())),
              cpu.attempt(entry.get("MetricThreshold", "")), name.split()[0])


if __name__ == "__main__":
    main()
