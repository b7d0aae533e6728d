# SPDX-License-Identifier: MIT
"""librawpmc's functions."""

from __future__ import annotations

import ctypes
import errno
import functools
import itertools
import warnings
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from ._errors import CountWarning, Error
from ._structures import Info, Quantity, RegionInfo, Request, Row, Total

SONAME = "librawpmc.so.1"

# What the library's sentences call the parts of a request. Some only the command has.
_SETTINGS = {
    "cpus": "cpus=",
    "events": "events=",
    "metrics": "metrics=",
    "interval_ns": "interval=",
    "period": "every=",
    "duration_ns": "duration=",
    "multiplex_ns": "multiplex=",
    "from": "start=",
    "to": "end=",
    "PER_THREAD": "per_thread=True",
    "ONE_THREAD": "tid=",
    "PASSES": "rawpmc --passes",
    "SUM": "rawpmc --sum",
    "ADDRESSES": "--ip",
    "topdown": "rawpmc --topdown",
    "tables": "rawpmc --events",
    "nr_slots": "rawpmc --ring",
    "last_ns": "rawpmc --last",
}
# The library keeps this pointer.
_SETTING_NAMES = (c_char_p * (2 * len(_SETTINGS) + 1))(
    *(text.encode() for pair in _SETTINGS.items() for text in pair)
)

# The result's type, and then those of the arguments.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "last_error": (c_char_p,),
    "counters_open": (c_int, POINTER(c_void_p), c_char_p),
    "counters_read": (c_int, c_void_p, POINTER(c_uint64)),
    "counters_stop": (c_int, c_void_p),
    "counters_start": (c_int, c_void_p),
    "counters_reset": (c_int, c_void_p),
    "counters_close": (None, c_void_p),
    "counters_name": (c_char_p, c_void_p, c_uint),
    "counters_notes": (c_char_p, c_void_p),
    "session_open": (c_int, POINTER(c_void_p), POINTER(Request)),
    "session_start": (c_int, c_void_p),
    "session_next": (c_int, c_void_p, POINTER(POINTER(Row)), c_int),
    "session_stop": (None, c_void_p),
    "session_close": (None, c_void_p),
    "session_info": (POINTER(Info), c_void_p),
    "session_dispatch": (c_int, c_void_p),
    "session_is_over": (ctypes.c_bool, c_void_p),
    "session_total": (POINTER(Total), c_void_p, POINTER(Quantity)),
    "session_region": (POINTER(RegionInfo), c_void_p, c_size_t),
    "session_notes": (c_char_p, c_void_p),
    "region_total": (POINTER(Total), POINTER(RegionInfo), POINTER(Quantity)),
    "row_metrics": (None, POINTER(Row), POINTER(c_double)),
    "parse_time": (c_int, c_char_p, POINTER(c_uint64)),
}


@functools.cache
def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(SONAME)
        library.rawpmc_name_settings(_SETTING_NAMES)
    except (OSError, AttributeError) as error:
        raise Error(errno.ENOENT, f"{error}; install librawpmc1, or run 'make install'") from None
    return library


@functools.cache
def function(name: str) -> Callable[..., Any]:
    """rawpmc_NAME. The library is loaded at the first use."""
    found = _load()["rawpmc_" + name]
    found.restype, *found.argtypes = _PROTOTYPES[name]
    return found


def last_error() -> str:
    return str(function("last_error")().decode(errors="replace"))


def check(result: int) -> int:
    if result < 0:
        raise Error(-result, last_error())
    return result


def encode_list(items: str | int | Iterable[str | int]) -> bytes:
    """Events or CPUs, as the command line takes them."""
    text = str(items) if isinstance(items, (str, int)) else ",".join(map(str, items))
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character")
    return text.encode()


def names(name: str, handle: c_void_p) -> tuple[str, ...]:
    each = (function(name)(handle, index) for index in itertools.count())
    return tuple(text.decode(errors="replace") for text in itertools.takewhile(bool, each))


def warn_of(notes: bytes | None, stacklevel: int) -> None:
    for line in (notes or b"").decode(errors="replace").splitlines():
        warnings.warn(line, CountWarning, stacklevel=stacklevel + 1)
