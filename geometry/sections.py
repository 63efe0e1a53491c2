"""Which cells of a volume mesh its clipping planes cut, as streams that are derived on the GPU.

The list is redone when a plane, the object or a vertex moves, for one pass over the cells. New data cost it
nothing. The draw then cuts each cell of the list, in stages/section.slang.
"""

from dataclasses import replace

import numpy as np

from deltaview.geometry.cell_topology import CELLS, CUT_CELLS
from deltaview.geometry.descriptor import KERNELS, GeometryDescriptor, Need, Rule, same_element
from deltaview.geometry.stream import Poses, Stream

SECTION = 2**31
"""The element numbers of sections and caps start here, as in stages/cells.slang."""

_PLANES, _POSE, _SIDES, _MASKS = "section planes", "section pose", "section sides", "section masks"
_COUNTS = "section counts", "section counts of counts"
_MASK_BITS, _GROUP = 32, 64  # as in kernels/cut_masks.slang and cut_counts.slang


def _rule(kernel: str, width: int, every: int, *needs: Need) -> Rule:
    return Rule(
        KERNELS / kernel, needs, width, like=needs[0].node, every=every, label="section", integer=True
    )


_POSITION = Need("position", "position", same_element)
_RULES = {
    _SIDES: _rule("cut_sides.slang", 1, 1, _POSITION, Need("planes", _PLANES), Need("pose", _POSE)),
    _MASKS: _rule("cut_masks.slang", 1, _MASK_BITS, Need("cells", CELLS), Need("sides", _SIDES)),
    _COUNTS[0]: _rule("cut_counts.slang", 1, _GROUP, Need("masks", _MASKS)),
    _COUNTS[1]: _rule("cut_counts.slang", 1, _GROUP, Need("counts", _COUNTS[0])),
    CUT_CELLS: _rule(
        "cut_cells.slang",
        _MASK_BITS + 1,
        1,
        Need("masks", _MASKS),
        Need("counts", _COUNTS[0]),
        Need("totals", _COUNTS[1]),
    ),
}


class Section:
    """The last step in the chain of a clipped object. It moves nothing, and only adds `CUT_CELLS`."""

    def __init__(self, slot: int, planes: Stream) -> None:
        self.planes = planes
        """(N, 4), in the world."""
        self._pose = Poses("parameters", np.array([slot], np.int32))

    def apply(self, descriptor: GeometryDescriptor) -> GeometryDescriptor:
        streams = {**descriptor.streams, _PLANES: self.planes, _POSE: self._pose}
        return replace(descriptor, streams=streams, rules={**descriptor.rules, **_RULES})


def cell_of(element: int) -> int:
    """From the element number of a part of a section."""
    return (element - SECTION) >> 3
