# SPDX-License-Identifier: GPL-2.0
"""The pytest plugin on the simulated PMU. tests/selftests/library/pytest_test.sh runs it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import tap

TEST = "def test_{}(rawpmc_count):\n    rawpmc_count(sum, range({}))\n"


def pytest(option, *more, **sizes):
    Path("test_it.py").write_text("".join(TEST.format(*pair) for pair in sizes.items()))
    return subprocess.run(["python3", "-B", "-m", "pytest", "-q", "--assert=plain",
                           "-p", "rawpmc.pytest_plugin", option, "base.json", *more],
                          capture_output=True, text=True, check=False)


def test_a_baseline_fails_what_regresses_or_vanishes_and_not_what_is_new():
    run = pytest("--rawpmc-save", one=5000, two=10000)
    assert run.returncode == 0, run
    counts = json.loads(Path("base.json").read_text())["counts"]
    one, two = (counts[f"test_it.py::test_{name}"]["instructions:u"]["median"]
                for name in ("one", "two"))
    assert 1.95 < two / one < 2.1, counts

    run = pytest("--rawpmc-compare", one=5000, two=10000, three=1)
    assert run.returncode == 0 and "test_three  new" in run.stdout, run
    run = pytest("--rawpmc-compare", one=5100, two=10000)
    assert run.returncode == 1 and "1 failed, 1 passed" in run.stdout, run
    assert "the limit is +1%" in run.stdout, run
    run = pytest("--rawpmc-save", "--lf", one=5100, two=10000)
    assert "1 passed" in run.stdout and "test_two" in Path("base.json").read_text(), run
    run = pytest("--rawpmc-compare", one=5000)
    assert run.returncode == 1 and "test_two is in the baseline" in run.stdout, run


def test_a_count_does_not_depend_on_what_was_allocated_before():
    """The kept ints end at different places in a pool, and all through an arena."""
    Path("test_heap.py").write_text(
        "import pytest\nkept = []\n@pytest.mark.parametrize('n', range(12))\n"
        "def test_it(rawpmc_count, n):\n    kept.extend(range(1000, 6000 + 3 * n))\n"
        "    rawpmc_count(sum, range(2000))\n")
    Path("base.json").unlink(missing_ok=True)
    run = pytest("--rawpmc-save")
    counts = [events["instructions:u"]["median"]
              for events in json.loads(Path("base.json").read_text())["counts"].values()]
    for name in ("test_heap.py", "base.json"):
        Path(name).unlink()
    assert len(counts) == 12 and max(counts) < 1.001 * min(counts), (counts, run)


os.chdir(tempfile.mkdtemp())
tap.main(globals())
