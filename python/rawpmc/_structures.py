# SPDX-License-Identifier: MIT
"""librawpmc's structures. They grow at their ends, so each stops at the last member used."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int32,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

NOT_MEASURED = 2**64 - 1
MAX_METRICS = 64
SEVERAL_SETS = -1
QUANTITY_METRIC = 1
UNKNOWN_TASK = b"[unknown]"

REQUEST_PER_THREAD = 1 << 0
REQUEST_ONE_THREAD = 1 << 1
REQUEST_JOIN = 1 << 4
REQUEST_SUM = 1 << 9
REQUEST_REGIONS = 1 << 10

CONFIG_PER_THREAD = 1 << 16
CONFIG_CGROUPS = 1 << 17


def _members(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Request(Structure):
    _fields_ = _members(
        (c_uint32, "size"),
        (c_int32, "pid"),
        (c_char_p, "cpus events trigger"),
        (c_uint64, "period interval_ns duration_ns multiplex_ns flags"),
        (c_char_p, "cgroups metrics formulas tables"),
        (c_uint32, "topdown topdown_mode detail"),
        (c_uint16, "stack_depth stack_size"),
        (c_uint64, "repeats max_rows"),
        (c_char_p, "stop_event"),
        (c_uint64, "stop_above last_ns nr_slots seed owner"),
        (c_void_p, "command"),
        (c_char_p, "recording from to"),
    )


class Quantity(Structure):
    _fields_ = _members(
        (c_char_p, "name bare_name unit"),
        (c_uint32, "kind index"),
        (c_uint64, "columns"),
        (c_bool, "extra bounded multiplexed across_passes"),
    )


class Scope(Structure):
    _fields_ = _members(
        (c_int32, "cpu"),
        (c_uint32, "index"),
        (c_char_p, "name core"),
        (c_void_p, "pmu"),
        (c_uint64, "columns task_columns"),
        (c_uint32, "nr_sets"),
    )


class Params(Structure):
    _fields_ = _members(
        (c_uint64, "interval_ns duration_ns period slice_ns seed stop_above"),
        (c_uint32, "flags nr_slots"),
        (c_uint16, "nr_events nr_sets"),
    )


class Row(Structure):
    _fields_ = _members(
        (c_uint64, "time_ns elapsed_ns"),
        (c_int32, "cpu"),
        (c_uint32, "flags"),
        (POINTER(c_uint64), "counts"),
        (c_char_p, "cgroup thread"),
        (c_int32, "pid tid"),
        (POINTER(Scope), "scope"),
        (c_uint64, "measured tick missed interrupts cycles"),
        (c_int32, "set"),
    )


class Summary(Structure):
    _fields_ = _members(
        (c_uint32, "flags nr_runs"),
    )


class Info(Structure):
    _fields_ = _members(
        (POINTER(POINTER(Quantity)), "quantities metrics"),
        (POINTER(Quantity), "elapsed"),
        (c_uint32, "nr_columns nr_metrics nr_repeats nr_passes"),
        (c_void_p, "anchor"),
        (c_uint64, "multiplexed"),
        (c_void_p, "command"),
        (POINTER(Summary), "summary"),
        (c_uint32, "repeat pass"),
        (c_uint64, "taken"),
        (POINTER(Params), "params"),
        (c_bool, "has_intervals"),
        (c_uint64, "start_ns"),
        (c_int32, "pid"),
        (c_uint32, "nr_cpus nr_scopes nr_cgroups"),
        (POINTER(POINTER(Scope)), "scopes"),
        (c_void_p, "cgroups control"),
        (c_uint32, "refusal"),
        (c_uint64, "visit_ns"),
        (c_char_p, "path tool kernel cpu_name"),
        (c_uint64, "realtime_ns monotonic_ns"),
        (c_int32, "exit_status"),
        (c_bool, "cut_short"),
    )


class Value(Structure):
    _fields_ = _members(
        (c_double, "real"),
        (c_uint64, "count"),
    )


class Samples(Structure):
    _fields_ = _members(
        (c_uint64, "count"),
        (Value, "min median p99 max"),
    )


class Total(Structure):
    _fields_ = _members(
        (Value, "value"),
        (c_double, "error"),
        (POINTER(Samples), "samples intervals"),
        (c_uint32, "nr_cpus"),
        (c_bool, "high may_miss_work"),
        (Value, "raw"),
        (c_double, "share"),
        (c_uint64, "slices"),
        (Value, "estimate estimate_low estimate_high"),
        (c_uint64, "nr_calls"),
        (Value, "cost"),
    )


class RegionInfo(Structure):
    _fields_ = _members(
        (c_char_p, "name"),
        (c_int32, "tid"),
        (c_char_p, "thread"),
        (c_uint32, "flags"),
    )
