"""Tells whether cameras were edited, without computing their views."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import is_

from deltaview.core.scene.camera import Camera


def snapshot(cameras: Iterable[Camera]) -> list[object]:
    """All of their attributes. These are immutable, so any edit replaces one."""
    return [*chain.from_iterable(map(dict.values, map(vars, cameras)))]


def unchanged(before: Sequence[object], now: Sequence[object]) -> bool:
    """Whether two snapshots hold the very same objects."""
    return len(before) == len(now) and all(map(is_, before, now))
