# SPDX-License-Identifier: GPL-2.0
"""GDB commands for the tests of trbe replay. Each prints one line, which starts with "="."""

import gdb


def frames():
    frame = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


def name_of(frame):
    if frame.type() == gdb.SIGTRAMP_FRAME:
        return "signal"
    if "/libc.so" in (gdb.solib_name(frame.pc()) or ""):
        return "libc"
    return frame.name() or "??"


def stack():
    """The functions, innermost first, without those that GDB infers from tail calls."""
    return [name_of(frame) for frame in frames() if frame.type() != gdb.TAILCALL_FRAME]


def callers():
    """The return addresses, as an unwinder in the program would give them."""
    found, inlined = [], False
    for frame in frames():
        if not inlined and frame.type() not in (gdb.TAILCALL_FRAME, gdb.SIGTRAMP_FRAME):
            found.append(f"{frame.pc():x}")
        inlined = frame.type() == gdb.INLINE_FRAME
    return found[1:]


def place():
    frame = gdb.newest_frame()
    return [name_of(frame), frame.find_sal().line]


def hits():
    return [breakpoint.hit_count for breakpoint in gdb.breakpoints()]


class Answer(gdb.Command):
    def __init__(self, words):
        super().__init__(words.__name__, gdb.COMMAND_USER)
        self.words = words

    def invoke(self, argument, from_tty):
        print(f"={self.words.__name__}", *self.words())


for function in stack, callers, place, hits:
    Answer(function)
