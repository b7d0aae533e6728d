# SPDX-License-Identifier: GPL-2.0
"""The package on the simulated PMU. tests/selftests/library/python_test.sh runs it."""

import ctypes
import mmap
import os
import signal
import subprocess

import rawpmc
import tap

EVENT = "instructions:u"

# dec %rdi; jnz back; ret
CODE = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
CODE.write(bytes.fromhex("48ffcf 75fb c3"))
spin = ctypes.CFUNCTYPE(None, ctypes.c_long)(ctypes.addressof(ctypes.c_char.from_buffer(CODE)))


def rows_of_loop(turns, **options):
    work = subprocess.Popen(["steps", "cpu:2", "stop", f"spin:{turns}"])
    os.waitpid(work.pid, os.WUNTRACED)
    with rawpmc.Session([EVENT, "branches:u"], cpus=2, **options) as session:
        assert session.events == (EVENT, "branches:u")
        work.send_signal(signal.SIGCONT)
        work.wait()
        session.stop()
        return list(session)


def test_rows_add_up_exactly():
    shorter, longer = (rows_of_loop(turns, interval=0.001) for turns in (1000000, 1617283))
    totals = [sum(row.counts[EVENT] for row in rows) for rows in (shorter, longer)]
    assert totals[1] - totals[0] == 1234566, totals
    assert len(longer) > 3 and all(row.cpu == 2 and not row.flags for row in longer)


def test_a_row_every_n_events():
    rows = rows_of_loop(1000000, every=(500000, EVENT))
    assert [row.counts[EVENT] for row in rows[:-1]] == [500000] * 4, rows


def test_a_threads_rows_have_its_name_and_its_counts():
    rows = rows_of_loop(1000000, per_thread=True)
    (row,) = (row for row in rows if row.counts[EVENT])
    assert row.thread == "steps" and row.pid == row.tid > 0, row
    assert 2000000 < row.counts[EVENT] < 2010000, row


def test_a_joined_session_sees_the_owners_rows_and_the_end():
    with (
        rawpmc.Session("instructions", cpus=[2], interval=0.05, duration=0.3) as owner,
        rawpmc.Session.join() as follower,
    ):
        seen, all_rows = list(follower), list(owner)
    assert len(seen) >= 4 and seen == all_rows[-len(seen) :], (seen, all_rows)


def test_a_multiplexed_event_is_none_while_it_is_off():
    events = [f"r{code}" for code in range(1, 9)]
    with rawpmc.Session(events, cpus=2, multiplex=0.001, duration=0.01) as session:
        assert {row.counts["r8"] is None for row in session} == {True, False}


def test_rows_and_totals_have_metrics():
    work = subprocess.Popen(["steps", "cpu:2", "stop", "spin:1000000"])
    os.waitpid(work.pid, os.WUNTRACED)
    with rawpmc.Session(metrics="ipc:u", pid=work.pid, cpus=2, interval=0.001) as session:
        work.send_signal(signal.SIGCONT)
        rows, totals = [row for row in session if row.counts[EVENT]], session.totals()
        assert not session.flags
    work.wait()
    for row in rows:
        assert row.metrics["ipc:u"] == row.counts[EVENT] / row.counts["cycles:u"], row
    assert totals[EVENT] == rawpmc.Total(sum(row.counts[EVENT] for row in rows)), totals
    assert 2000000 < totals[EVENT].value < 2010000, totals
    assert totals["ipc:u"].value == totals[EVENT].value / totals["cycles:u"].value, totals


def test_a_multiplexed_total_is_a_labelled_estimate():
    events = [*(f"r{code}" for code in range(1, 9)), "branches:u"]
    with rawpmc.Session(events, cpus=0, multiplex=0.0001) as session:
        spin(10000000)
        total = session.totals()["branches:u"]
    assert total.estimated and total.error is not None, total
    assert abs(total.value - 10000000) < 1000000, total


def test_the_flags_say_that_the_process_ran_elsewhere():
    with rawpmc.Session(EVENT, pid=os.getpid(), cpus=2) as session:
        spin(1000000)
        assert not session.totals()[EVENT].value
        assert session.flags & rawpmc.Flag.UNCOUNTED, session.flags


def test_bad_requests_name_the_cause():
    with tap.raises(rawpmc.Error, "did you mean instructions"):
        rawpmc.Session("instrucions", cpus=2)
    with tap.raises(rawpmc.Error, "multiplex="):
        rawpmc.Session([f"r{code}" for code in range(1, 10)], cpus=2)
    with tap.raises(ValueError, "interval"):
        rawpmc.Session(EVENT, interval=-1)
    with rawpmc.Session(EVENT, cpus=2) as session:
        pass
    with tap.raises(ValueError, "closed"):
        next(session)


def count_spin(turns):
    with rawpmc.Counters(EVENT) as counters:
        spin(turns)
    return counters.read()[EVENT]


def test_counters_count_a_known_loop():
    # The interpreter's own work differs a little from one call to the next.
    count_spin(1)
    growth = count_spin(1617283) - count_spin(1000000)
    assert abs(growth - 1234566) < 5000, growth


def test_counters_stop_start_and_reset():
    with rawpmc.Counters([EVENT, "branches:u"]) as counters:
        counters.stop()
        frozen = counters.read()
        spin(1000000)
        assert counters.read() == frozen
        counters.reset()
        assert counters.read() == {EVENT: 0, "branches:u": 0}
        counters.start()
        spin(1000000)
        assert 1000000 < counters.read()["branches:u"] < 1020000
    with tap.raises(ValueError, "closed"):
        counters.start()
    with tap.raises(rawpmc.Error, "did you mean instructions"):
        rawpmc.Counters("instrucions")


MARKED = """
import rawpmc
@rawpmc.region("decorated")
def work():
    with rawpmc.region("block"):
        return sum(range(1000))
assert [work() for _ in range(3)] == [499500] * 3
"""


def test_regions_as_a_block_and_a_decorator():
    subprocess.run(["rawpmc", "record", "-qe", EVENT, "-o", "/tmp/marked", "python3", "-c", MARKED],
                   check=True)
    found = rawpmc.read("/tmp/marked", regions=True)
    assert found["region"][::2] == ["block", "decorated"] and set(found["calls"]) == {3}, found
    assert 50000 < found["min"][0] < found["min"][2], found
    exec(MARKED, {})
    with tap.raises(TypeError, "needs a name"):
        rawpmc.region(spin)
    with tap.raises(TypeError, "generator"):
        rawpmc.region("lazy")(lambda: (yield))


os.sched_setaffinity(0, {0})
tap.main(globals())
