"""What the tests of leaks measure."""

import psutil


def resident_bytes():
    return psutil.Process().memory_info().rss
