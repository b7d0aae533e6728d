# SPDX-License-Identifier: MIT
"""A pytest plugin: the fixture `rawpmc_count` counts a call, and a baseline fails regressions."""

from __future__ import annotations

import gc
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from . import Counters, Error
from ._heap import settle_heap

VERSION_KEY = "rawpmc_baseline"
# The interpreter specialises a function's bytecode in its first calls.
WARM_UPS = 10
REPEATS = 5

Counts = dict[str, int]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rawpmc", "exact counts from the performance counters")
    group.addoption("--rawpmc-events", default="instructions:u", metavar="EVENTS",
                    help="what rawpmc_count counts (instructions:u)")
    group.addoption("--rawpmc-save", metavar="FILE", help="keep the counts as a baseline")
    group.addoption("--rawpmc-compare", metavar="FILE", help="fail the tests that count more")
    group.addoption("--rawpmc-limit", default="1%", metavar="PERCENT",
                    help="how much more they may count (1%%)")


def _cpu_model() -> str:
    """As the command's baselines have it."""
    fields = dict(re.findall(r"(?m)^(vendor_id|cpu family|model)\s*: (.*)$",
                             Path("/proc/cpuinfo").read_text()))
    vendor = "Intel" if "Intel" in fields["vendor_id"] else "AMD"
    return f"{vendor} family {fields['cpu family']} model {fields['model']}"


def _load(path: str, remedy: str) -> dict[str, dict[str, float]]:
    try:
        baseline = json.loads(Path(path).read_text(encoding="utf-8-sig"))
        counts = {test: {event: float(figures["median"]) for event, figures in events.items()}
                  for test, events in baseline["counts"].items()}
        model = baseline["cpu"]
    except OSError as error:
        raise pytest.UsageError(f"cannot read '{path}': {error.strerror}; "
                                "make it with --rawpmc-save") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise pytest.UsageError(f"'{path}' is no baseline ({error}); {remedy}") from None
    if model != _cpu_model():
        raise pytest.UsageError(f"'{path}' is from {model}, where counts differ from those of "
                                f"{_cpu_model()}; {remedy}")
    return counts


def _figures(counts: dict[str, Any]) -> dict[str, Any]:
    return {event: {"median": round(count)} for event, count in counts.items()}


class _Gate:
    def __init__(self, config: pytest.Config) -> None:
        self.events: str = config.getoption("rawpmc_events")
        self.save: str | None = config.getoption("rawpmc_save")
        compare = config.getoption("rawpmc_compare")
        limit = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*%?\s*", config.getoption("rawpmc_limit"))
        if not limit:
            raise pytest.UsageError("--rawpmc-limit takes a percentage, such as 1%")
        if (self.save or compare) and config.getoption("numprocesses", None):
            raise pytest.UsageError("a baseline needs all tests in one process; leave out -n")
        self.limit = float(limit[1])
        self.baseline = _load(compare, "make it again with --rawpmc-save") if compare else None
        self.earlier = (_load(self.save, "remove it first, or choose another name")
                        if self.save and Path(self.save).exists() else {})
        self.counts: dict[str, Counts] = {}
        self.collected: set[str] = set()
        self.files: set[str] = set()
        self.passed: set[str] = set()
        self.root = config.rootpath
        self.whole_files = not (config.getoption("lf", False)
                                or any("::" in argument for argument in config.args))

    def judge(self, test: str, counts: Counts) -> None:
        self.counts[test] = counts
        for event, before in (self.baseline or {}).get(test, {}).items():
            if event not in counts:
                pytest.fail(f"the baseline has {event}, which is not counted", pytrace=False)
            if counts[event] > before * (1 + self.limit / 100):
                pytest.fail(f"{event} went from {before:.0f} to {counts[event]} "
                            f"({100 * (counts[event] / max(before, 1) - 1):+.3g}%), "
                            f"and the limit is +{self.limit:g}%", pytrace=False)

    def has_vanished(self, test: str) -> bool:
        """One that was only left out of this run has not."""
        file = test.split("::")[0]
        if test in self.collected:
            return test in self.passed and test not in self.counts
        return not (self.root / file).exists() or (self.whole_files and file in self.files)

    def vanished(self) -> list[str]:
        return [test for test in self.baseline or {} if self.has_vanished(test)]

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.add(item.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed:
            self.files.add(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            self.passed.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.vanished() and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if not self.save or not self.counts:
            return
        kept: dict[str, Any] = {test: counts for test, counts in self.earlier.items()
                                if not self.has_vanished(test)}
        kept.update((test, self.counts[test]) for test in self.counts.keys() & self.passed)
        baseline = {VERSION_KEY: 1, "cpu": _cpu_model(), "of": "regions",
                    "counts": {test: _figures(kept[test]) for test in sorted(kept)}}
        Path(self.save).write_text(json.dumps(baseline, indent=1) + "\n", encoding="utf-8")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.counts or self.vanished():
            terminalreporter.section("rawpmc")
        for test, counts in self.counts.items():
            before = (self.baseline or {}).get(test, {})
            for event, count in counts.items():
                change = "" if self.baseline is None else "  new"
                if before.get(event):
                    change = f"  {100 * (count / before[event] - 1):+.2f}%"
                terminalreporter.line(f"{count:>15,}  {event}  {test}{change}")
        for test in self.vanished():
            terminalreporter.line(f"FAILED {test} is in the baseline, but counts nothing now; "
                                  "save the baseline again if that is intended", red=True)


_GATE = pytest.StashKey[_Gate]()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_GATE] = _Gate(config)
    config.pluginmanager.register(config.stash[_GATE])


def _least(counters: Counters, call: Callable[[], object]) -> Counts:
    runs = []
    _in_use = settle_heap()
    for _ in range(WARM_UPS + REPEATS):
        counters.reset()
        call()
        runs.append(counters.read())
    return {event: min(run[event] for run in runs[WARM_UPS:]) for event in counters.events}


@pytest.fixture
def rawpmc_count(request: pytest.FixtureRequest) -> Callable[..., Counts]:
    """rawpmc_count(function, *args, **kwargs) gives the counts of one of 15 calls."""
    gate = request.config.stash[_GATE]
    test = request.node.nodeid

    def count(function: Callable[..., object], /, *args: object, **kwargs: object) -> Counts:
        if test in gate.counts:
            pytest.fail("a test can count only one call; make a test of each", pytrace=False)
        try:
            counters = Counters(gate.events)
        except Error as error:
            # On a machine without counters, only a run that asked for a baseline has to fail.
            if gate.save or gate.baseline is not None:
                raise
            pytest.skip(f"no counters: {error}")
        collecting = gc.isenabled()
        gc.disable()
        try:
            with counters:
                empty = _least(counters, lambda: None)
                full = _least(counters, lambda: function(*args, **kwargs))
        finally:
            if collecting:
                gc.enable()
        counts = {event: max(full[event] - empty[event], 0) for event in full}
        gate.judge(test, counts)
        return counts

    return count
