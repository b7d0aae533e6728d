# SPDX-License-Identifier: MIT
"""Regions and marks, for a program that runs under the command."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

CORE_SONAME = "librawpmc-core.so.1"
MAX_NAME_SIZE = 255

_Function = TypeVar("_Function", bound=Callable[..., Any])


@functools.cache
def _function(name: str) -> Callable[[bytes], Any]:
    """Marks stay in production code, so without the library they do nothing."""
    try:
        # Letting go of the interpreter's lock would cost more than the mark.
        found = ctypes.PyDLL(CORE_SONAME)["rawpmc_" + name]
    except OSError:
        return lambda name: None
    found.argtypes = [ctypes.c_char_p]
    return found


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError('a region needs a name, as in @rawpmc.region("parse")')
    encoded = name.encode()
    if not 0 < len(encoded) <= MAX_NAME_SIZE or "\0" in name:
        raise ValueError(f"a name has 1 to {MAX_NAME_SIZE} bytes, and no null character")
    return encoded


class region(contextlib.ContextDecorator):
    """A named part of the calling thread, as a `with` block or as a function's decorator.

    `rawpmc --regions` and `rawpmc record` count it. Otherwise it does nothing.
    """

    def __init__(self, name: str) -> None:
        self._name = _encode(name)
        self._begin = _function("region_begin")
        self._end = _function("region_end")

    def __call__(self, function: _Function) -> _Function:
        if (inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
                or inspect.isasyncgenfunction(function)):
            raise TypeError("a coroutine or a generator works after its call has returned; "
                            "put `with rawpmc.region(...)` round the code that runs it")
        return super().__call__(function)

    def __enter__(self) -> None:
        self._begin(self._name)

    def __exit__(self, *exception: object) -> None:
        self._end(self._name)


def mark(name: str) -> None:
    """Take a named snapshot of the calling thread, for `rawpmc report --from` and `--to`."""
    _function("mark")(_encode(name))
