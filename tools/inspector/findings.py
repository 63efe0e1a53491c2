"""What the inspector knows of some objects, or of the whole scene. Every report and export starts here."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import networkx as nx

from deltaview.core.introspection.inventory import ObjectEntry, Snapshot, title_of
from deltaview.core.scene.object import Object
from deltaview.tools.inspector import boards
from deltaview.tools.inspector.causes import select
from deltaview.tools.inspector.chains import Chain, counted, size
from deltaview.tools.inspector.groups import grouped_graph, mark_dirty


class Findings:
    """`memory` is the whole scene's. Without it, `objects` are a part, to which all is then confined."""

    def __init__(
        self,
        snapshot: Snapshot,
        chains: list[Chain],
        objects: Iterable[Object],
        frame: int | None,
        memory: Counter[str] | None = None,
    ) -> None:
        self.snapshot, self.is_whole = snapshot, memory is not None
        self.objects = sorted(set(objects), key=lambda obj: obj.id)
        entries = [snapshot.entries[obj.id] for obj in self.objects if obj.id in snapshot.entries]
        if memory is None:
            selection, memory = select(snapshot, self.objects), bytes_by_stream(snapshot, entries)
            chains = [chain.among(selection) for chain in chains]
        self.chains, self.memory = chains, memory
        self.history = [chain for chain in chains if frame is None or (chain.frame or 0) <= frame]
        """The frames up to the one that was asked about."""
        self.graph = grouped_graph(snapshot, entries)
        mark_dirty(self.graph, next((chain for chain in self.history[::-1] if frame or chain.steps), None))

    def for_page(self, update_graph: "nx.DiGraph[str]") -> dict[str, Any]:
        groups, (entries, geometries) = boards.dependency_board(self.graph), self.snapshot
        drawn = counted(sum(group["objects"] for group in groups), "object")
        whole_frame = [boards.update_board(update_graph, self.memory["texture"])] if self.is_whole else []
        group_of = {number: geometries[entry.geometry].group for number, entry in entries.items()}
        return {
            "totals": f"{drawn} in {counted(len(groups), 'group')} · {size(self.memory.total())}",
            "other_memory": self.memory["other"] and size(self.memory["other"]),
            "groups": groups + whole_frame,
            "objects": {
                "ids": [obj.id for obj in self.objects],
                "names": [title_of(obj) for obj in self.objects],
                "groups": [group_of.get(obj.id, 0) for obj in self.objects],
            },
        }


def bytes_by_stream(snapshot: Snapshot, entries: Iterable[ObjectEntry]) -> Counter[str]:
    """A buffer that several share counts once, under the name that it has in the oldest."""
    numbers, held = sorted({entry.geometry for entry in entries}, reverse=True), Counter[str]()
    buffers = (each for number in numbers for each in snapshot.geometries[number].buffers.values())
    for (_, count), name in {each.range: each.stream.name for each in buffers}.items():
        held[name] += count
    return held


def frame_for_page(chain: Chain) -> dict[str, Any]:
    captions = {
        "pixels": f"{chain.pixels_drawn:,} drawn",
        "shadow maps": f"of {counted(chain.shadow_maps, 'light')}",
    }
    return chain.for_page() | {"captions": captions}
