"""Pushing edits down each geometry's stream graph, and pulling what is wanted into dispatches.

Whole-stream edits cost a few NumPy calls for each kind of geometry, however many there are. A partial edit
costs the rows that it reaches. Either costs nothing when it repeats the last, as a simulation or a drag does.
"""

from typing import NamedTuple

import numpy as np

from deltaview.core.update.allocations import StreamEdits
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.geometries import GpuGeometries
from deltaview.core.update.plan import Dispatch, Plan
from deltaview.core.update.stream_graph import StreamGraph, StreamNode
from deltaview.geometry.arrays import Array
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.rows import NO_ROWS, Edited, Rows, distinct, merged, to_indices, without_repeats
from deltaview.geometry.stream import Domain

# Following rows on the host costs about a hundred times as much, row for row, as deriving them on a
# GPU. These say when the whole stream is cheaper.
_FEW_ROWS = 4096
_EDITED_SHARE, _REACHED_SHARE = 128, 4
_MANY_GEOMETRIES = 32

NodeRows = dict[StreamNode, Rows | None]
"""`None` is all of a node's rows."""


class GeometryChanges(NamedTuple):
    """Rows of `GpuGeometries` whose buffers an edit has reached."""

    whole: list[tuple[StreamGraph, Array, int]]
    """Geometries of one graph, and a mask of the nodes that changed wholly in any of them."""
    partial: dict[int, NodeRows]
    """By geometry: the rows that were uploaded, and those that are derived again."""
    reshaped: Array
    """Those whose topology was edited in place, or whose buffers changed their sizes."""


class Derivation(Node):
    name = "derived streams"
    inputs = ("stream uploads", "object records", "render objects")

    def __init__(self, geometries: GpuGeometries) -> None:
        self._geometries, self._buffers = geometries, geometries.allocations
        self._deferred: set[int] = set()  # geometries with dirty buffers that nothing shown needs
        # What the last partial edit of each geometry reached, and the last whole edit, for repeats to reuse.
        self._last_edits: dict[int, tuple[object, NodeRows]] = {}
        self._last_whole: tuple[bytes, list[Dispatch], GeometryChanges | None] | None = None

    def update(self, changes: Changes, plan: Plan) -> GeometryChanges | None:
        edits, last, self._last_whole = changes.get("stream uploads"), self._last_whole, None
        is_posed = "object records" in changes and self._geometries.poses.size
        if not edits or edits.partial or edits.resized or is_posed or "render objects" in changes:
            return self._plan(changes, plan)
        if last and last[0] == edits.whole.tobytes():
            plan.dispatches += last[1]
        else:
            first = len(plan.dispatches)
            reached = self._plan(changes, plan)
            last = edits.whole.tobytes(), plan.dispatches[first:], reached
        self._last_whole = last
        return last[2]

    def _plan(self, changes: Changes, plan: Plan) -> GeometryChanges | None:
        geometries, edits = self._geometries, changes.get("stream uploads")
        whole, due = [], []
        if "object records" in changes and geometries.poses.size:
            whole.append(self._poses_following(changes["object records"]))
        if placed := changes.get("render objects"):
            due += [placed.required, np.fromiter(self._deferred, np.int32)]
            self._deferred, self._last_edits = set(), {}
        edited, seeds = {}, {}
        if edits:
            seeds = self._resize(edits.resized, plan)
            edited = self._by_geometry(edits, whole, seeds)
        reached = self._mark_dirty(np.concatenate(whole)) if whole else []
        due += [rows for _, rows, _ in reached]

        last, partial = self._last_edits, {}
        self._last_edits = {} if edits else last
        for row, rows in edited.items():
            partial[row] = self._reach(row, rows, seeds.get(row, {}), last.get(row))
        if not (partial or any(map(len, due))):
            return None
        widened = [row for row, rows in partial.items() if any(each is None for each in rows.values())]
        due.append(np.array(widened, int))
        self._pull(distinct(np.concatenate(due)), partial, plan)
        if not (reached or partial):
            return None
        reshaped = {row for row, rows in edited.items() if any(node.of_topology for node in rows)}
        reshaped.update(seeds)
        for graph, members, mask in reached:
            if any(node.of_topology for node in graph.select(mask)):
                reshaped.update(members.tolist())
        return GeometryChanges(reached, partial, np.array(sorted(reshaped), int))

    def _poses_following(self, slots: Edited) -> Array:
        """The buffers of the skins that have any of these slots as a joint. It is one look-up in a mask."""
        followed, buffers = self._geometries.poses
        moved = to_indices(slots)
        mask = np.zeros(max(int(moved.max()), int(followed.max())) + 1, bool)
        mask[moved] = True
        hit = buffers[mask.take(followed)]
        return without_repeats(hit)  # a buffer's slots lie side by side

    def _resize(self, resized: list[int], plan: Plan) -> dict[int, dict[StreamNode, Rows]]:
        """Fit derived buffers to sources that changed their sizes. Returns the rows that are new to them."""
        geometries, seeds = self._geometries, dict[int, dict[StreamNode, Rows]]()
        for row in geometries.holding(np.array(resized)).tolist() if resized else ():
            descriptors, seeds[row] = [geometries.descriptor_of(row)], {}
            for node, buffer in geometries.nodes_and_buffers(row):
                if buffer and node.rule:
                    old = int(self._buffers.rows[buffer])
                    new = int(geometries.row_counts(node, np.array([row]), descriptors)[0])
                    self._buffers.resize(buffer, new, node.layout.width, plan)
                    # A row that stands for a run of others may have gained or lost some of them.
                    first = max(min(old, new) - (node.rule.every > 1), 0)
                    if first < new:
                        seeds[row][node] = to_indices(range(first, new))
        return seeds

    def _by_geometry(
        self, edits: StreamEdits, whole: list[Array], seeds: dict[int, dict[StreamNode, Rows]]
    ) -> dict[int, dict[StreamNode, Edited]]:
        """The partial edits whose rows are worth following. The others' buffers are added to `whole`."""
        geometries, counts = self._geometries, self._buffers.rows
        edited: dict[int, dict[StreamNode, Edited]] = {row: {} for row in seeds}
        crowded, widened = len(edits.partial) > _MANY_GEOMETRIES, []
        for buffer, rows in edits.partial:
            count = counts[buffer]
            # Integers are mostly topology, which costs the host more to edit than to follow.
            share = _REACHED_SHARE if self._buffers.streams[buffer].layout.integer else _EDITED_SHARE
            if len(rows) > max(_FEW_ROWS, count // share) or (crowded and count <= _FEW_ROWS):
                widened.append(buffer)
                continue
            for row in geometries.holding(np.array([buffer])).tolist():
                nodes = geometries.nodes_and_buffers(row)
                edited.setdefault(row, {}).update({node: rows for node, held in nodes if held == buffer})
        if widened or len(edits.whole):
            whole.append(np.concatenate([edits.whole, np.array(widened, np.int32)]))
        return edited

    def _mark_dirty(self, edited: Array) -> list[tuple[StreamGraph, Array, int]]:
        """Mark all that is derived from these buffers."""
        geometries, dirty, reached = self._geometries, self._buffers.dirty, []
        for graph, rows in geometries.by_graph(geometries.holding(edited)):
            buffers = geometries.buffers.take(rows, axis=0)[:, : len(graph.nodes)]
            stale = dirty.take(buffers)
            dirty[edited] = True  # for a moment, to find them among the geometries' buffers
            hit = dirty.take(buffers) & ~stale
            dirty[edited] = False
            mask = 0
            for index in np.flatnonzero(hit.any(axis=0)).tolist():
                mask |= graph.nodes[index].bit | graph.nodes[index].downstream
                dirty[buffers[hit[:, index]][:, graph.reaches[index, : buffers.shape[1]]]] = True
            dirty[0] = False
            reached.append((graph, rows, mask))
        return reached

    def _reach(
        self,
        row: int,
        edits: dict[StreamNode, Edited],
        seeds: dict[StreamNode, Rows],
        last: tuple[object, NodeRows] | None,
    ) -> NodeRows:
        """The dirty rows of each node of one geometry. One that is reached wholly is marked dirty."""
        geometries, table = self._geometries, self._buffers
        held = geometries.buffers[row]
        buffers, whole = held.tolist(), (table.dirty.take(held) | (table.wanted.take(held) == 0)).tolist()
        rows: NodeRows = {node: merged([edited]) for node, edited in edits.items()}
        key = buffers, whole, [(node, each.tobytes()) for node, each in rows.items() if each is not None]
        # An edit of a table may change which rows reach which, so its reach is never used again.
        repeatable = not (
            seeds or any(node.of_topology or node.layout.domain is Domain.TABLE for node in edits)
        )
        if repeatable and last and last[0] == key:
            rows = last[1]
        else:
            descriptor, mask = geometries.descriptor_of(row), 0
            for node in edits:
                mask |= node.downstream
            for node in seeds:
                mask |= node.downstream | node.bit
            for node in geometries.graph_of(row).select(mask):
                if node.index < len(buffers) and (buffer := buffers[node.index]):
                    count = int(table.rows[buffer])
                    rows[node] = (
                        None if whole[node.index] else reach(descriptor, node, rows, count, seeds.get(node))
                    )
        if repeatable:
            self._last_edits[row] = key, rows
        for node, each in rows.items():
            table.dirty[buffers[node.index]] |= each is None
        return rows

    def _pull(self, candidates: Array, partial: dict[int, NodeRows], plan: Plan) -> None:
        """Plan a dispatch for each node that is dirty and wanted in any geometry. The rest stays dirty."""
        geometries, table = self._geometries, self._buffers
        some: dict[StreamNode, dict[int, Rows]] = {}
        for row, nodes in partial.items():
            for node, rows in nodes.items():
                if node.rule and rows is not None and len(rows):
                    some.setdefault(node, {})[row] = rows
        whole: dict[StreamNode, Array] = {}
        for graph, members in geometries.by_graph(candidates[geometries.graph.take(candidates) != 0]):
            buffers = geometries.buffers.take(members, axis=0)
            dirty = table.dirty.take(buffers)
            due = dirty & (table.wanted.take(buffers) > 0)
            table.dirty[buffers[due]] = False
            self._deferred.update(members[(dirty ^ due).any(axis=1)].tolist())
            whole |= {graph.nodes[i]: members[due[:, i]] for i in np.flatnonzero(due.any(axis=0)).tolist()}
        for node in sorted(some.keys() | whole.keys(), key=lambda node: (node.level, node.index, node.name)):
            lists = some.get(node, {})
            members = np.concatenate([np.fromiter(lists, np.int32), whole.get(node, NO_ROWS)])
            columns = [node.index, *(need.index if need else node.index for need in node.needs)]
            buffers = geometries.buffers_of(members, np.array(columns)).T
            buffers *= [True, *map(bool, node.needs)]  # an absent optional need gets buffer 0
            ranges = np.empty((*buffers.shape, 2), np.uint32)
            ranges[..., 0], ranges[..., 1] = table.word.take(buffers), table.rows.take(buffers)
            plan.dispatches.append(Dispatch(node, members, [*lists.values()], ranges))


def reach(
    descriptor: GeometryDescriptor, node: StreamNode, dirty: NodeRows, count: int, new: Rows | None
) -> Rows | None:
    """Those of a node's `count` rows that are `new`, or that its needs' `dirty` rows reach; `None` is all."""
    parts = [] if new is None else [new]
    for source, follow in node.reaches:
        if source in dirty:
            rows = dirty[source]
            if rows is not None:
                rows = follow(descriptor, rows, source.layout.domain, node.layout.domain)
            if rows is None or len(rows) > max(_FEW_ROWS, count // _REACHED_SHARE):
                return None
            parts.append(rows)
    return parts[0] if len(parts) == 1 else merged(parts) if parts else NO_ROWS
