"""Clipping planes, as small streams. All that one object's `clip` cuts share them.

Moving planes is therefore a change of values, and costs the same however many objects they cut. Only their
number is part of an object's structure.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from deltaview.core.scene.object import Object, Plane
from deltaview.core.scene.table import ObjectTable
from deltaview.core.update.dependency_graph import Changes, Node, dirty_rows
from deltaview.core.update.plan import Plan
from deltaview.geometry.arrays import Array
from deltaview.geometry.cells import Cells
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.sections import Section
from deltaview.geometry.stream import Stream

_ANCHOR_GRID = 4096
_ZERO = 0.0, 0.0, 0.0

Point = tuple[float, ...]


def anchors_of(places: Array) -> Array:
    """A point near each place, on a coarse grid, so that it is zero in all but far scenes."""
    anchors: Array = (np.round(places / _ANCHOR_GRID) * _ANCHOR_GRID).astype(np.float32)
    return anchors


class _Packing(NamedTuple):
    """How many planes a stream has, and their form: bare equations or, with an `anchor`, for items."""

    planes: int
    anchor: Point | None = None
    copy_origin: Point = _ZERO

    def pack(self, planes: tuple[Plane, ...]) -> Array:
        if self.anchor is None:
            return np.array(planes, np.float32)
        # `Extras` of item.slang, and then `Planes` of frame.slang.
        (x, y, z), numbers = self.anchor, [*self.copy_origin, 0.0]
        for a, b, c, d in planes:
            numbers += a, b, c, a * x + b * y + c * z + d, x, y, z
        words = np.array(numbers, np.float32).view(np.int32)
        words[3] = len(planes)
        return words


class ClipPlanes(Node):
    name = "plane tables"
    inputs = ("clipping planes",)
    outputs = ("streams",)

    def __init__(self, table: ObjectTable) -> None:
        self._table = table
        self._streams: WeakKeyDictionary[Object, WeakValueDictionary[_Packing, Stream]] = WeakKeyDictionary()
        self._sections: WeakKeyDictionary[Object, Section] = WeakKeyDictionary()

    def update(self, changes: Changes, plan: Plan) -> None:
        for owner in filter(None, self._table.objects(dirty_rows(changes, "clipping planes"))):
            planes, streams = owner.own_planes, self._streams.get(owner) or WeakValueDictionary()
            for packing, stream in list(streams.items()):
                if packing.planes != len(planes):  # what read it is being laid out again
                    del streams[packing]
                elif (values := packing.pack(planes)).tobytes() != stream.array.tobytes():
                    stream.assign(values)

    def extras(self, obj: Object, descriptor: GeometryDescriptor, anchor: Array) -> Stream:
        """For an object's items."""
        owner, copy_origin = obj.clipped_by or obj, descriptor.copy_origin
        offset = _ZERO if copy_origin is None else tuple(copy_origin.tolist())
        return self._stream(owner, _Packing(len(owner.own_planes), tuple(anchor.tolist()), offset))

    def section_steps(self, obj: Object) -> tuple[Section, ...]:
        """The step that lists the cells which its planes cut, if it has both."""
        if not (isinstance(obj.geometry, Cells) and (owner := obj.clipped_by)):
            return ()
        planes, section = self._stream(owner, _Packing(len(owner.own_planes))), self._sections.get(obj)
        if section is None or section.planes is not planes:
            section = self._sections[obj] = Section(obj.slot, planes)
        return (section,)

    def _stream(self, owner: Object, packing: _Packing) -> Stream:
        streams = self._streams.setdefault(owner, WeakValueDictionary())
        if (stream := streams.get(packing)) is None:
            stream = streams[packing] = Stream("parameters", packing.pack(owner.own_planes))
        return stream
