"""Pushing edits down each geometry's stream graph, and pulling what is wanted into dispatches.

An edit of a few geometries is followed one by one, in plain Python, at the cost of the rows that it reaches.
Whole streams of many cost a few NumPy calls for each kind of geometry, however many there are. Either costs
less when it repeats the last, as a simulation, an animation or a drag does.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from deltaview.core.update.allocations import StreamEdits
from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.geometries import GpuGeometries
from deltaview.core.update.plan import Dispatch, Plan, as_words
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
_FEW_BUFFERS = 4
"""Up to this many wholly edited buffers are quicker to follow in plain Python than with NumPy."""
_IN_ORDER = attrgetter("level", "index", "name")

NodeRows = dict[StreamNode, Rows | None]
"""`None` is all of a node's rows."""


class GeometryChanges(NamedTuple):
    """Rows of `GpuGeometries` whose buffers an edit has reached."""

    whole: list[tuple[StreamGraph, Array, int]]
    """Geometries of one graph, and a mask of the nodes that changed wholly in any of them."""
    partial: dict[int, NodeRows]
    """By geometry, for those followed one by one: the rows that were uploaded, and that are derived again."""
    reshaped: Array
    """Those whose topology was edited in place, or whose buffers changed their sizes."""


class Derivation(Node):
    name = "derived streams"
    inputs = ("stream uploads", "object records", "render objects")

    def __init__(self, geometries: GpuGeometries) -> None:
        self._geometries, self._buffers = geometries, geometries.allocations
        self._deferred: set[int] = set()  # geometries with dirty buffers that nothing shown needs
        # For repeats: what each geometry's last partial edit reached, and the last whole edit or pose.
        self._last_edits: dict[int, tuple[object, NodeRows]] = {}
        self._last_whole: tuple[object, list[Dispatch], GeometryChanges | None] | None = None

    def update(self, changes: Changes, plan: Plan) -> GeometryChanges | None:
        edits, last, self._last_whole = changes.get("stream uploads"), self._last_whole, None
        moved = changes.get("object records") if self._geometries.poses.size else None
        is_whole = not (edits.partial or edits.resized) if edits else moved is not None
        if not is_whole or "render objects" in changes:
            return self._plan(changes, plan)
        key = edits and edits.whole.tobytes(), moved.tobytes() if isinstance(moved, np.ndarray) else moved
        if last and last[0] == key:
            plan.dispatches += last[1]
        else:
            first = len(plan.dispatches)
            reached = self._plan(changes, plan)
            last = key, plan.dispatches[first:], reached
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
            seeds = self._resize(edits.resized, plan) if edits.resized else {}
            edited = self._by_geometry(edits, whole, seeds)
        reached = self._mark_dirty(np.concatenate(whole)) if whole else []
        due += [rows for _, rows, _ in reached]
        if not (edited or any(map(len, due))):
            return None

        last, partial, reshaped = self._last_edits, {}, set(seeds)
        self._last_edits = {} if edits else last
        for row, rows in edited.items():
            partial[row] = self._reach(row, rows, seeds.get(row, {}), last.get(row))
            reshaped.update([row for node in rows if node.of_topology])
        candidates, pulled = distinct(np.concatenate(due)) if due else NO_ROWS, partial
        if len(candidates) == 1 and not partial:
            candidates, pulled = NO_ROWS, self._dirty_nodes(candidates.item())
        dispatches = self._pull_each(pulled)
        for many in self._pull_together(candidates) if len(candidates) else ():
            dispatches[many.node] = _joined(dispatches[many.node], many) if many.node in dispatches else many
        plan.dispatches += [dispatches[node] for node in sorted(dispatches, key=_IN_ORDER)]
        if not (reached or partial):
            return None
        for graph, members, mask in reached:
            if any(node.of_topology for node in graph.select(mask)):
                reshaped.update(members.tolist())
        return GeometryChanges(reached, partial, np.array(sorted(reshaped), int) if reshaped else NO_ROWS)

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
        counts = self._buffers.rows.data
        for row in sorted({row for buffer in resized for row in self._holders(buffer)}):
            seeds[row], buffers = {}, geometries.buffers[row].tolist()
            for node, buffer in zip(geometries.graph_of(row).nodes, buffers, strict=False):
                if buffer and node.rule:
                    if node.like:
                        new = -(-counts[buffers[node.like.index]] // node.rule.every)
                    else:
                        new = geometries.descriptor_of(row).topology.count(node.layout.domain) or 0
                    # A row that stands for a run of others may have gained or lost some of them.
                    first = max(min(counts[buffer], new) - (node.rule.every > 1), 0)
                    self._buffers.resize(buffer, new, node.layout.width, plan)
                    if first < new:
                        seeds[row][node] = to_indices(range(first, new))
        return seeds

    def _holders(self, buffer: int) -> list[int]:
        """The geometries that have a buffer."""
        row = self._buffers.only_user(buffer)
        return self._geometries.holding(np.array([buffer])).tolist() if row is None else [row]

    def _by_geometry(
        self, edits: StreamEdits, whole: list[Array], seeds: dict[int, dict[StreamNode, Rows]]
    ) -> dict[int, dict[StreamNode, Edited | None]]:
        """The edits that are followed one by one. The others' buffers are added to `whole`."""
        table, crowded = self._buffers, len(edits.partial) > _MANY_GEOMETRIES
        followed: list[tuple[int, Edited | None]] = []
        widened = []
        for buffer, rows in edits.partial:
            count = table.rows.item(buffer)
            # Integers are mostly topology, which costs the host more to edit than to follow.
            share = _REACHED_SHARE if table.streams[buffer].layout.integer else _EDITED_SHARE
            if len(rows) > max(_FEW_ROWS, count // share) or (crowded and count <= _FEW_ROWS):
                widened.append(buffer)
            else:
                followed.append((buffer, rows))
        if len(widened) + len(edits.whole) > _FEW_BUFFERS:
            whole.append(np.concatenate([edits.whole, np.array(widened, np.int32)]))
        else:
            for buffer in widened + edits.whole.tolist():
                if table.only_user(buffer) is None:
                    whole.append(np.array([buffer]))
                else:
                    followed.append((buffer, None))
        edited: dict[int, dict[StreamNode, Edited | None]] = {row: {} for row in seeds}
        for buffer, some in followed:
            for row in self._holders(buffer):
                nodes = self._geometries.nodes_and_buffers(row)
                edited.setdefault(row, {}).update({node: some for node, held in nodes if held == buffer})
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
        edits: dict[StreamNode, Edited | None],
        seeds: dict[StreamNode, Rows],
        last: tuple[object, NodeRows] | None,
    ) -> NodeRows:
        """The dirty rows of each node of one geometry."""
        geometries, table = self._geometries, self._buffers
        buffers, dirty, wanted = geometries.buffers[row].tolist(), table.dirty.data, table.wanted.data
        whole = [dirty[buffer] or not wanted[buffer] for buffer in buffers]
        rows: NodeRows = {}
        key, mask, repeatable = [buffers, whole], 0, not seeds
        for node, edited in edits.items():
            rows[node] = own = None if edited is None else merged([edited])
            key.append([node, None if own is None else own.tobytes()])
            mask |= node.downstream
            # An edit of a table may change which rows reach which, so its reach is never used again.
            repeatable &= not (node.of_topology or node.layout.domain is Domain.TABLE)
        if repeatable and last and last[0] == key:
            rows = last[1]
        else:
            descriptor = geometries.descriptor_of(row)
            for node in seeds:
                mask |= node.downstream | node.bit
            for node in geometries.graph_of(row).select(mask):
                if node.index < len(buffers) and (buffer := buffers[node.index]):
                    count = table.rows.item(buffer)
                    rows[node] = (
                        None if whole[node.index] else reach(descriptor, node, rows, count, seeds.get(node))
                    )
        if repeatable:
            self._last_edits[row] = key, rows
        return rows

    def _dirty_nodes(self, row: int) -> dict[int, NodeRows]:
        """Take one geometry's dirty marks as rows for `_pull_each`, which beats `_pull_together` on one."""
        nodes: NodeRows = {}
        dirty = self._buffers.dirty.data
        for node, buffer in self._geometries.nodes_and_buffers(row) if self._geometries.graph[row] else ():
            if dirty[buffer]:
                nodes[node], dirty[buffer] = None, False
        return {row: nodes}

    def _pull_each(self, partial: dict[int, NodeRows]) -> dict[StreamNode, Dispatch]:
        """Derive these rows. A node that nothing shown needs is marked dirty, and one that is, is left."""
        table, jobs = self._buffers, dict[StreamNode, list[tuple[int, Rows | None, list[int]]]]()
        words, counts, dirty, wanted = table.word.data, table.rows.data, table.dirty.data, table.wanted.data
        for row, nodes in partial.items():
            buffers = self._geometries.buffers[row].tolist()
            for node, rows in nodes.items():
                if not node.rule or dirty[buffer := buffers[node.index]]:
                    continue
                if not wanted[buffer]:
                    dirty[buffer] = True
                    self._deferred.add(row)
                elif rows is None or len(rows):
                    job = [counts[buffer] if rows is None else len(rows), 0, words[buffer]]
                    for need in node.needs:
                        held = buffers[need.index] if need else 0
                        job += words[held], counts[held]
                    jobs.setdefault(node, []).append((row, rows, job))
        return {node: _dispatch(node, each) for node, each in jobs.items()}

    def _pull_together(self, candidates: Array) -> Iterator[Dispatch]:
        """Derive each node that is dirty and wanted in any of these geometries. The rest stays dirty."""
        geometries, table = self._geometries, self._buffers
        for graph, rows in geometries.by_graph(candidates[geometries.graph.take(candidates) != 0]):
            buffers = geometries.buffers.take(rows, axis=0)
            dirty = table.dirty.take(buffers)
            due = dirty & (table.wanted.take(buffers) > 0)
            table.dirty[buffers[due]] = False
            self._deferred.update(rows[(dirty ^ due).any(axis=1)].tolist())
            for index in np.flatnonzero(due.any(axis=0)).tolist():
                node, members = graph.nodes[index], rows[due[:, index]]
                columns = np.array([index, *(need.index if need else index for need in node.needs)])
                held = geometries.buffers_of(members, columns).T
                held *= [True, *map(bool, node.needs)]  # an absent optional need gets buffer 0
                words, counts = table.word.take(held), table.rows.take(held)
                jobs, ends = np.zeros((len(held), 1 + 2 * len(columns)), np.uint32), counts[:, 0].cumsum()
                jobs[1:, 0], jobs[:, 2] = ends[:-1], words[:, 0]
                jobs[:, 3::2], jobs[:, 4::2] = words[:, 1:], counts[:, 1:]
                yield Dispatch(node, members, [], jobs, int(ends[-1]))


def _dispatch(node: StreamNode, jobs: list[tuple[int, Rows | None, list[int]]]) -> Dispatch:
    """Each of `jobs` is a geometry, its rows and its `Job`, whose first word is still its thread count."""
    if len(jobs) > 1:
        jobs.sort(key=lambda each: each[1] is None)
    threads = 0
    for _, _, job in jobs:
        job[0], threads = threads, threads + job[0]
    members, lists, table = zip(*jobs, strict=True)
    some = [as_words(rows) for rows in lists if rows is not None]
    return Dispatch(node, members, some, np.array(table, np.uint32), threads)


def _joined(first: Dispatch, whole: Dispatch) -> Dispatch:
    """One dispatch for two of the same node. `whole` has no row lists."""
    jobs = np.concatenate([first.jobs, whole.jobs])
    jobs[len(first.jobs) :, 0] += first.threads
    members = np.concatenate([first.geometries, whole.geometries])
    return Dispatch(first.node, members, first.rows, jobs, first.threads + whole.threads)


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
