"""Counting Python's work, which unlike a time is the same on every run."""

import gc
import sys


def calls_of(work, *arguments):
    """How many functions, Python's and C's, `work(*arguments)` calls."""
    events = []
    gc.disable()  # finalisers would be counted
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        work(*arguments)
    finally:
        sys.setprofile(None)
        gc.enable()
    return events.count("call") + events.count("c_call")
