# SPDX-License-Identifier: MIT
"""Recordings, in the columns that `rawpmc report` gives them."""

from __future__ import annotations

import contextlib
import errno
import functools
import itertools
import math
import os
import warnings
from collections.abc import Iterable, Iterator
from ctypes import byref, c_uint64
from typing import Any

from . import _structures as c
from ._errors import CountWarning, Error
from ._library import check, encode_list, function, warn_of
from ._source import COMPROMISED, INCOMPLETE, Flag, Source, name_of, number, real, text

_Line = dict[str, Any]


@functools.cache
def _flag_names(flags: int) -> str:
    names = (name for name, flag in Flag.__members__.items() if flags & flag)
    return "|".join(names).lower().replace("_", "-")


def _rounded(quantity: c.Quantity, value: float | None) -> float | None:
    """To the digits that the command prints."""
    if value is None or quantity.kind != c.QUANTITY_METRIC:
        return value
    if not quantity.columns and quantity.name == b"duration_time":
        return round(value)
    if abs(value) >= 1e15:
        return float(f"{value:.6e}")
    decimals = 4
    if not quantity.bounded and not quantity.unit.startswith(b"%") and 1e-12 < abs(value) < 0.1:
        decimals = min(decimals + int(-math.log10(abs(value))), 12)
    return math.copysign(int(abs(value) * 10**decimals + 0.5), value) / float(10**decimals)


def _is_split(info: c.Info) -> bool:
    return bool(info.params[0].flags & (c.CONFIG_PER_THREAD | c.CONFIG_CGROUPS))


def _adds_up_cpus(info: c.Info) -> bool:
    """The rows of a thread or cgroup are of all CPUs together, wherever those end together."""
    params = info.params[0]
    return _is_split(info) and params.nr_sets <= 1 and (info.nr_cpus == 1 or not params.period)


def _details(source: Source, row: c.Row) -> _Line:
    """The columns between the events and the metrics."""
    info, scope = source.info, row.scope[0]
    params = info.params[0]
    line: _Line = {"tick": row.tick}
    if info.nr_repeats * info.nr_passes > 1:
        line["run"] = source.summary.nr_runs - 1
    if params.nr_sets > 1:
        has_set = scope.nr_sets > 1 and row.set != c.SEVERAL_SETS
        line["set"], line["set_cycles"] = (row.set, row.cycles) if has_set else (None, None)
    if info.scopes[0][0].core and not _adds_up_cpus(info):
        line["core"] = text(scope.core)
    if params.flags & c.CONFIG_PER_THREAD:
        known = row.thread is not None and (row.tid or row.thread != c.UNKNOWN_TASK)
        line["pid"], line["tid"] = (row.pid, row.tid) if known else (None, None)
        line["thread"] = text(row.thread)
    if info.nr_cgroups:
        line["cgroup"] = text(row.cgroup)
    return line


def _rows(source: Source) -> Iterator[_Line]:
    quantities = [(name_of(each), each.extra) for each in source.events + source.metrics]
    nr_events = len(source.events)
    while (row := source.next_row()) is not None:
        values = [*source.counts(row), *map(_rounded, source.metrics, source.values(row))]
        cells = list(zip(quantities, values))
        yield {
            "time_ns": row.time_ns,
            "cpu": row.cpu,
            "elapsed_ns": row.elapsed_ns,
            "flags": _flag_names(row.flags),
            **{name: value for (name, extra), value in cells[:nr_events] if not extra},
            **_details(source, row),
            **{name: value for (name, extra), value in cells[nr_events:] if not extra},
            **{name: value for (name, extra), value in cells if extra},
        }


def _region_line(region: c.RegionInfo, quantity: c.Quantity) -> _Line:
    def cell(value: c.Value) -> float | None:
        return _rounded(quantity, number(quantity, value))

    total = function("region_total")(region, quantity).contents
    samples, share = total.samples[0], real(total.share)
    if quantity.kind == c.QUANTITY_METRIC:
        is_estimate = quantity.multiplexed or quantity.across_passes
    else:
        is_estimate = share is not None
    return {
        "region": text(region.name),
        "event": name_of(quantity),
        "calls": total.nr_calls,
        "total": cell(total.raw if is_estimate else total.value),
        "min": cell(samples.min),
        "median": cell(samples.median),
        "max": cell(samples.max),
        "cost": cell(total.cost),
        "percent_counted": None if share is None else round(100 * share, 1),
        "estimate": cell(total.value) if is_estimate else None,
        "flags": _flag_names(region.flags),
    }


def _regions(source: Source) -> Iterator[_Line]:
    while not function("session_is_over")(source.handle):
        check(function("session_dispatch")(source.handle))
    regions = (function("session_region")(source.handle, index) for index in itertools.count())
    for region in itertools.takewhile(bool, regions):
        for quantity in (*source.events, source.info.elapsed[0], *source.metrics):
            yield _region_line(region.contents, quantity)


def _time(name: str, time: str) -> int:
    ns = c_uint64()
    check(function("parse_time")(encode_list(time), byref(ns)))
    if not ns.value:
        raise Error(errno.EINVAL, f"{name} '{time}' is too short")
    return ns.value


def _needs_sums(request: c.Request) -> bool:
    """Which CPUs are left after a cut is known only once a run has begun."""
    with contextlib.closing(Source(request)) as source:
        return _is_split(source.info) and bool(source.next_row()) and _adds_up_cpus(source.info)


def _problems(source: Source, path: str, regions: bool) -> Iterator[str]:
    flags = source.summary.flags
    if source.info.cut_short:
        yield f"'{path}' is cut short, or still being written; reading up to its last whole record"
    if flags & (COMPROMISED | (Flag.MARKS_LOST if regions else 0)):
        yield f"some counts are wrong or missing: {_flag_names(flags)}"
    elif flags & INCOMPLETE:
        yield f"some rows or marks are missing, though the totals are right: {_flag_names(flags)}"


def read(
    path: str | os.PathLike[str],
    *,
    start: str | None = None,
    end: str | None = None,
    cpus: str | int | Iterable[int] | None = None,
    interval: str | None = None,
    regions: bool = False,
) -> dict[str, list[Any]]:
    """The rows of a recording, as a list for each column; pandas.DataFrame takes the result.

    The columns are those of `rawpmc report --csv`, with None for what was not measured. `start`
    and `end` are times such as "1.5s", or the names of marks. `interval` joins rows into longer
    ones, and `regions` gives the marked regions in place of the rows.
    """
    os.stat(path)
    name = os.fsdecode(path)
    if regions and interval is not None:
        raise Error(errno.EINVAL, "interval= joins rows, and regions=True gives none; leave it out")
    texts = {"from": start, "to": end, "cpus": cpus}
    request = c.Request(
        recording=os.fsencode(path),
        interval_ns=0 if interval is None else _time("interval", interval),
        **{member: encode_list(value) for member, value in texts.items() if value is not None},
    )
    request.flags = c.REQUEST_REGIONS if regions else c.REQUEST_SUM if _needs_sums(request) else 0

    columns: dict[str, list[Any]] = {}
    with contextlib.closing(Source(request)) as source:
        for line in _regions(source) if regions else _rows(source):
            for title, value in line.items():
                columns.setdefault(title, []).append(value)
        if regions and not columns:
            where = "" if start is None and end is None else " in this part"
            advice = "the program marks them with rawpmc_region_begin() and _end()"
            raise Error(errno.EINVAL, f"'{name}' has no regions{where}; {advice}")
        warn_of(function("session_notes")(source.handle), stacklevel=2)
        for problem in _problems(source, name, regions):
            warnings.warn(problem, CountWarning, stacklevel=2)
    return columns
