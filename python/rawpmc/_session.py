# SPDX-License-Identifier: MIT
"""Live rows of CPUs or of a process."""

from __future__ import annotations

import errno
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import _structures as c
from ._library import check, encode_list, function, warn_of
from ._source import Flag, Source, name_of, number, real, text


@dataclass(frozen=True)
class Row:
    """What one CPU counted since its row before. A count is None if it was not measured.

    With `cgroups` or `per_thread`, it is one cgroup's or one thread's part of that. A metric is
    None if it lacks a count, or divides by zero.
    """

    time_ns: int
    elapsed_ns: int
    cpu: int
    flags: Flag
    counts: dict[str, int | None]
    cgroup: str | None = None
    thread: str | None = None
    pid: int = 0
    tid: int = 0
    metrics: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Total:
    """An event or a metric over a whole session. The value is None if there is none.

    If it is `estimated`, from multiplexed counts, `error` says how far it may be off.
    """

    value: int | float | None
    estimated: bool = False
    error: float | None = None


def _optional_list(items: str | int | Iterable[str | int] | None) -> bytes | None:
    return None if items is None else encode_list(items)


def _in_range(name: str, value: int, bits: int) -> int:
    """ctypes would cut the value to size without a word."""
    if not 0 < value < 2**bits:
        raise ValueError(f"{name} is out of range")
    return value


def _nanoseconds(name: str, seconds: float | None) -> int:
    return 0 if seconds is None else _in_range(name, round(seconds * 1e9), 64)


class Session:
    """A running measurement. Iterating over it gives its rows, in time order, until it ends.

    It counts `events` on `cpus` (all by default), or only in the process `pid`, the thread `tid` or
    the `cgroups`. A row comes every `interval` seconds or, with `every=(N, EVENT)`, every N events;
    with neither, each CPU has one row at the end. `per_thread` splits each row by thread. Events
    that do not fit are refused, unless `multiplex` says how many seconds each set gets. `metrics`
    are named as for `rawpmc -M`, and bring their events. Use a session from one thread at a time.
    """

    def __init__(
        self,
        events: str | Iterable[str] | None = None,
        *,
        metrics: str | Iterable[str] | None = None,
        cpus: str | int | Iterable[int] | None = None,
        pid: int | None = None,
        tid: int | None = None,
        cgroups: str | Iterable[str] | None = None,
        per_thread: bool = False,
        interval: float | None = None,
        every: tuple[int, str] | None = None,
        duration: float | None = None,
        multiplex: float | None = None,
    ) -> None:
        if tid is not None and pid is not None:
            raise ValueError("give pid or tid, not both")
        target = pid if tid is None else tid
        request = c.Request(
            pid=0 if target is None else _in_range("tid" if pid is None else "pid", target, 31),
            cpus=_optional_list(cpus),
            events=_optional_list(events),
            metrics=_optional_list(metrics),
            trigger=None if every is None else encode_list(every[1]),
            period=0 if every is None else _in_range("every", every[0], 64),
            interval_ns=_nanoseconds("interval", interval),
            duration_ns=_nanoseconds("duration", duration),
            multiplex_ns=_nanoseconds("multiplex", multiplex),
            flags=(c.REQUEST_PER_THREAD if per_thread else 0)
            | (0 if tid is None else c.REQUEST_ONE_THREAD),
            cgroups=_optional_list(cgroups),
        )
        self._begin(request)

    @classmethod
    def join(
        cls,
        cpus: str | int | Iterable[int] | None = None,
        *,
        metrics: str | Iterable[str] | None = None,
    ) -> Session:
        """Read someone else's measurement from now on: that of `cpus`, or the only one."""
        request = c.Request(
            cpus=_optional_list(cpus), metrics=_optional_list(metrics), flags=c.REQUEST_JOIN
        )
        session = cls.__new__(cls)
        session._begin(request)
        return session

    def _begin(self, request: c.Request) -> None:
        self._source = source = Source(request)
        try:
            self.events = tuple(map(name_of, source.events))
            self.metrics = tuple(map(name_of, source.metrics))
            warn_of(function("session_notes")(source.handle), stacklevel=3)
            while (result := function("session_start")(source.handle)) == -errno.EAGAIN:
                time.sleep(0.01)
            check(result)
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Session:
        return self

    def __next__(self) -> Row:
        row = self._source.next_row()
        if row is None:
            raise StopIteration
        counts = dict(zip(self.events, self._source.counts(row)))
        metrics = dict(zip(self.metrics, self._source.values(row)))
        owner = (text(row.cgroup), text(row.thread), row.pid, row.tid)
        return Row(row.time_ns, row.elapsed_ns, row.cpu, Flag(row.flags), counts, *owner, metrics)

    def stop(self) -> None:
        """End the measurement, or leave a joined one. The remaining rows can still be read."""
        function("session_stop")(self._source.handle)

    def totals(self) -> dict[str, Total]:
        """Stop, and give each event and metric over all rows. Unread ones are used up."""
        self.stop()
        while self._source.next_row() is not None:
            pass
        return {name_of(x): self._total(x) for x in self._source.events + self._source.metrics}

    def _total(self, quantity: c.Quantity) -> Total:
        total = function("session_total")(self._source.handle, quantity).contents
        error = real(total.error) if quantity.multiplexed else None
        return Total(number(quantity, total.value), quantity.multiplexed, error)

    @property
    def flags(self) -> Flag:
        """What disturbed the run, but for LATE. They are complete after its last row."""
        return Flag(self._source.summary.flags)

    def close(self) -> None:
        self._source.close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
