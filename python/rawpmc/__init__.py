# SPDX-License-Identifier: MIT
"""Exact, raw counts from the x86 performance counters.

Counters counts a piece of the calling thread, Session gives live rows of CPUs or of a process,
region marks a part of a program for the command, and read() loads a recording.
"""

from ._counters import Counters
from ._errors import CountWarning, Error, IncompleteError
from ._recording import read
from ._regions import mark, region
from ._session import Row, Session, Total
from ._source import Flag

__all__ = [
    "CountWarning",
    "Counters",
    "Error",
    "Flag",
    "IncompleteError",
    "Row",
    "Session",
    "Total",
    "mark",
    "read",
    "region",
]
