# SPDX-License-Identifier: MIT
"""Putting CPython's allocator in a state in which its cost does not depend on what came before."""

from __future__ import annotations

import ctypes
import mmap
import sys

# Its arenas are made of pools, each for one multiple of 16 bytes up to the largest.
ARENA_SIZE = 1 << 20
POOL_SIZE = 16384
LARGEST_BLOCK = 512
SPARE_ARENAS = 64
# Where to give up, at 48 MiB, as another allocator never takes the spare arenas.
MOST_FILLERS = 1024
PROT_NONE = 0

_libc = ctypes.CDLL(None)
_libc.mmap.restype = ctypes.c_size_t
_libc.mmap.argtypes = [ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int,
                       ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_size_t, ctypes.c_size_t]

# The addresses that were made ready for arenas, in units of their size.
_aligned: set[int] = set()


def _align_next_arenas() -> None:
    """Have Linux map the next arenas at multiples of their size.

    In an arena that crosses such an address, freeing a block costs four instructions less on one
    side than on the other, and address randomisation decides where that is. Linux fills a gap
    from the top, so each gap's odd end gets a mapping that stays, and uses no memory.
    """
    spare = set()
    for _ in range(2 * SPARE_ARENAS):
        start = _libc.mmap(0, ARENA_SIZE, PROT_NONE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
        if start % ARENA_SIZE:
            _libc.munmap(start, -start % ARENA_SIZE)
        else:
            spare.add(start // ARENA_SIZE)
        if len(spare) == SPARE_ARENAS:
            break
    for arena in spare:
        _libc.munmap(arena * ARENA_SIZE, ARENA_SIZE)
    _aligned.update(spare)


def _block(size: int) -> object:
    if size <= 32:
        return object() if size == 16 else size << 20
    return bytes(size - sys.getsizeof(b""))


def settle_heap() -> object:
    """The state lasts for as long as the result is kept."""
    _align_next_arenas()
    # The blocks are in many lists, as a long one would be mapped among the arenas and shift them.
    fillers: list[list[object]] = []
    halves = []
    # Large blocks are the quickest to use up the pools of older arenas.
    for size in range(LARGEST_BLOCK, 0, -16):
        while True:
            blocks = [_block(size) for _ in range(3 * POOL_SIZE // size)]
            if len(fillers) == MOST_FILLERS or all(id(block) // ARENA_SIZE in _aligned
                                                   for block in blocks[::16]):
                break
            fillers.append(blocks)
        halves.append(blocks)
    # An allocation that fills a pool costs more, so leave half of each free.
    for blocks in halves:
        del blocks[::2]
    return fillers, halves
