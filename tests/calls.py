"""Counting Python's work, which unlike a time is the same on every run."""

import gc
import sys

from deltaview.shaders.parameters import ParameterTable


def calls_of(work, *arguments, kinds=("call", "c_call")):
    """How many functions, Python's and C's, `work(*arguments)` calls.

    Refilling a program's free rows is left out: the whole process shares them, so other tests decide when.
    """
    count, refilling = 0, False

    def profile(frame, event, argument):
        nonlocal count, refilling
        if frame.f_code is ParameterTable.replenish.__code__ and event in ("call", "return"):
            refilling = event == "call"
        else:
            count += event in kinds and not refilling

    gc.disable()  # finalisers would be counted
    sys.setprofile(profile)
    try:
        work(*arguments)
    finally:
        sys.setprofile(None)
        gc.enable()
    return count
