"""Pushing edits down each shape's dirty graph, and pulling what is wanted into dispatches.

A whole-stream edit costs a shape one `|`. A partial one costs the rows that it reaches, and nothing at
all when it repeats the last one's rows, as every frame of a drag does.
"""

from collections.abc import Callable, Iterable

import numpy as np

from deltaview.core.update.allocations import Allocation, Allocations, Group
from deltaview.core.update.gpu_geometry import GpuGeometry
from deltaview.core.update.plan import Dispatch, Plan
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.rows import Edited, Rows, merged, to_indices

# Following rows on the host costs about a hundred times as much, row for row, as deriving them on a
# GPU. These say when the whole stream is cheaper.
_FEW_ROWS = 4096
_EDITED_SHARE, _REACHED_SHARE = 128, 4
_MANY_SHAPES = 32


class Derivation:
    def __init__(
        self, residents: Allocations, descriptor_of: Callable[[GpuGeometry], GeometryDescriptor]
    ) -> None:
        self.shapes: dict[GpuGeometry, None] = {}
        """Those that may have something dirty and wanted."""
        self._residents = residents
        self._descriptor_of = descriptor_of
        self._edits: dict[GpuGeometry, dict[StreamNode, Edited]] = {}
        self._poses: tuple[int, list[Allocation], Array, Array] = (-1, [], np.empty(0), np.empty(0))
        self._last_move: tuple[bytes, dict[GpuGeometry, int]] = (b"", {})
        self._last_group: tuple[Group | None, dict[GpuGeometry, int]] = (None, {})

    def restructured(self, shapes: dict[GpuGeometry, None]) -> None:
        self.shapes |= shapes
        self._last_move, self._last_group = (b"", {}), (None, {})

    def edited(self, resident: Allocation, rows: Edited | None) -> None:
        if rows is not None and len(rows) > max(_FEW_ROWS, len(resident.stream.array) // _EDITED_SHARE):
            rows = None
        for shape, part in resident.users:
            if type(shape) is GpuGeometry and (reached := shape.signature.downstream[part] & shape.live):
                self.shapes[shape] = None
                if rows is None:
                    shape.dirty |= reached
                else:
                    self._edits.setdefault(shape, {}).update(
                        dict.fromkeys(shape.signature.select(part), rows)
                    )

    def moved(self, slots: Edited | None, capacity: int) -> None:
        """Objects moved: the edge from each to the skins that follow it is one look-up in a mask."""
        if self._poses[0] != self._residents.poses_version:
            poses = [resident for resident in self._residents.poses if resident.stream.array.size]
            tables = [resident.stream.array.ravel() for resident in poses]
            starts = np.cumsum([0, *map(len, tables)])[:-1]
            self._poses = self._residents.poses_version, poses, np.concatenate([*tables, [0]]), starts
        _, poses, followed, starts = self._poses
        if not poses:
            return
        mask = np.zeros(capacity, bool)
        mask[slice(None) if slots is None else to_indices(slots)] = True
        hit = np.logical_or.reduceat(mask.take(followed[:-1]), starts)
        if hit.tobytes() != self._last_move[0]:  # an animation moves the same skins in every frame
            self._last_move = hit.tobytes(), _downstream(poses[i] for i in np.flatnonzero(hit).tolist())
        self._soil(self._last_move[1])

    def assigned(self, group: Group) -> None:
        if group is not self._last_group[0]:
            self._last_group = group, _downstream(resident for resident, _ in group.edits)
        self._soil(self._last_group[1])

    def _soil(self, reached: dict[GpuGeometry, int]) -> None:
        for shape, nodes in reached.items():
            shape.dirty |= nodes
        self.shapes |= dict.fromkeys(reached)

    def pull(self, plan: Plan) -> None:
        """Plan a dispatch for each node that is dirty and wanted in any shape. The rest stays dirty."""
        dispatches: dict[StreamNode, Dispatch] = {}

        def dispatch(node: StreamNode) -> Dispatch:
            return dispatches.get(node) or dispatches.setdefault(node, Dispatch(node))

        for shape, edits in self._edits.items():
            small = all(shape.cells[node.cell + 1] <= _FEW_ROWS for node in edits)
            if small and len(self._edits) > _MANY_SHAPES:
                for node in edits:
                    shape.dirty |= node.downstream & shape.live
                continue
            for node, rows in self._reached(shape, edits).items():
                if rows is None:
                    shape.dirty |= node.bit
                elif len(rows):
                    dispatch(node).partial.append((shape, rows))
        alike: dict[tuple[StreamGraph, int], list[GpuGeometry]] = {}
        signature, last, group = None, 0, list[GpuGeometry]()
        for shape in self.shapes:
            if due := shape.dirty & shape.wanted:
                shape.dirty ^= due
                if due != last or shape.signature is not signature:
                    signature, last = shape.signature, due
                    group = alike.setdefault((signature, due), [])
                group.append(shape)
        for (signature, due), shapes in alike.items():
            for node in signature.select(due):
                dispatch(node).whole += shapes
        plan.dispatches = sorted(dispatches.values(), key=lambda each: each.node.level)
        self.shapes, self._edits = {}, {}

    def _reached(self, shape: GpuGeometry, edits: dict[StreamNode, Edited]) -> dict[StreamNode, Rows | None]:
        rows: dict[StreamNode, Rows | None] = {node: merged([edited]) for node, edited in edits.items()}
        key = (
            shape.wanted,
            shape.live,
            shape.dirty,
            [(node, each.tobytes()) for node, each in rows.items() if each is not None],
        )
        if shape.last_edit and shape.last_edit[0] == key:
            return shape.last_edit[1]
        descriptor, downstream = (
            self._descriptor_of(shape),
            shape.signature.downstream[sum(n.bit for n in edits)],
        )
        for node in shape.signature.select(downstream & shape.live):
            whole = shape.dirty & node.bit or not shape.wanted & node.bit
            rows[node] = None if whole else reach(descriptor, node, rows, shape.cells[node.cell + 1])
        shape.last_edit = key, {node: each for node, each in rows.items() if node not in edits}
        return shape.last_edit[1]


def _downstream(residents: Iterable[Allocation]) -> dict[GpuGeometry, int]:
    """The nodes of each shape that follow from any of these."""
    reached: dict[GpuGeometry, int] = {}
    for resident in residents:
        for shape, part in resident.users:
            assert type(shape) is GpuGeometry
            reached[shape] = reached.get(shape, 0) | shape.signature.downstream[part] & shape.live
    return reached


def reach(
    descriptor: GeometryDescriptor, node: StreamNode, dirty: dict[StreamNode, Rows | None], count: int
) -> Rows | None:
    """The rows of `node`, out of `count`, that the `dirty` rows of its needs reach; `None` for all."""
    assert node.rule is not None
    parts = []
    for need, source in zip(node.rule.needs, node.needs, strict=False):
        if source in dirty:
            rows = dirty[source]
            rows = (
                None
                if rows is None
                else need.reach(descriptor, rows, source.layout.domain, node.layout.domain)
            )
            if rows is None or len(rows) > max(_FEW_ROWS, count // _REACHED_SHARE):
                return None
            parts.append(rows)
    return parts[0] if len(parts) == 1 else merged(parts) if parts else np.empty(0, np.int32)
