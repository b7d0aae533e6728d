# SPDX-License-Identifier: MIT
"""A session of the library, whether it is of a measurement or of a recording."""

from __future__ import annotations

import enum
import errno
import math
import weakref
from ctypes import POINTER, byref, c_double, c_void_p, sizeof

from . import _structures as c
from ._library import check, function

# Python handles Ctrl-C only between calls into the library.
_WAIT_MS = 100


class Flag(enum.IntFlag):
    """What disturbed a row or, from KILLED on, a whole run."""

    LATE = 1 << 0
    MERGED = 1 << 1
    THROTTLED = 1 << 2
    FOREIGN = 1 << 3
    GAP = 1 << 4
    ENCLAVE = 1 << 5
    KILLED = 1 << 6
    TRUNCATED = 1 << 7
    FAILED = 1 << 8
    INTERRUPTED = 1 << 9
    MARKS_LOST = 1 << 10
    OVERWRITTEN = 1 << 11
    UNFINISHED = 1 << 12
    LEFT_RUNNING = 1 << 13
    UNCOUNTED = 1 << 14
    ADJUSTED = 1 << 15


COMPROMISED = Flag.FOREIGN | Flag.GAP | Flag.ENCLAVE | Flag.KILLED | Flag.TRUNCATED
INCOMPLETE = Flag.MERGED | Flag.THROTTLED | Flag.FAILED | Flag.MARKS_LOST | Flag.OVERWRITTEN


def text(name: bytes | None) -> str | None:
    return None if name is None else name.decode(errors="backslashreplace")


def name_of(quantity: c.Quantity) -> str:
    return text(quantity.name) or ""


def real(value: float) -> float | None:
    return None if math.isnan(value) else value


def number(quantity: c.Quantity, value: c.Value) -> int | float | None:
    if math.isnan(value.real):
        return None
    return float(value.real) if quantity.kind == c.QUANTITY_METRIC else int(value.count)


class Source:
    """What it returns is the library's memory, so copy it before the next call."""

    def __init__(self, request: c.Request) -> None:
        request.size = sizeof(request)
        # The library goes on using its texts.
        self._request = request
        self._handle = c_void_p()
        check(function("session_open")(byref(self._handle), byref(request)))
        self._release = weakref.finalize(self, function("session_close"), self._handle)
        self.info: c.Info = function("session_info")(self._handle).contents
        self.events = [each.contents for each in self.info.quantities[: self.info.nr_columns]]
        self.metrics = [each.contents for each in self.info.metrics[: self.info.nr_metrics]]
        self._values = (c_double * c.MAX_METRICS)()

    def close(self) -> None:
        self._release()

    @property
    def handle(self) -> c_void_p:
        if not self._release.alive:
            raise ValueError("the session is closed")
        return self._handle

    @property
    def summary(self) -> c.Summary:
        summary: c.Summary = function("session_info")(self.handle).contents.summary.contents
        return summary

    def next_row(self) -> c.Row | None:
        pointer = POINTER(c.Row)()
        result = -errno.ETIMEDOUT
        while result in (-errno.ETIMEDOUT, -errno.EINTR):
            result = function("session_next")(self.handle, byref(pointer), _WAIT_MS)
        return pointer.contents if check(result) else None

    def counts(self, row: c.Row) -> list[int | None]:
        return [None if n == c.NOT_MEASURED else n for n in row.counts[: len(self.events)]]

    def values(self, row: c.Row) -> list[float | None]:
        """Of the metrics."""
        function("row_metrics")(row, self._values)
        return [real(value) for value in self._values[: len(self.metrics)]]
