"""What the tests of leaks measure."""

import ctypes
import platform

import psutil


def resident_bytes():
    """Without the freed memory that glibc keeps, which comes and goes in steps of 20 MB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().memory_info().rss
