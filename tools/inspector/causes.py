"""Why one object's streams were rebuilt. `Inspector.why` and the page both ask here."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deltaview.core.introspection.inventory import Snapshot, lineage, title_of
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array
from deltaview.tools.inspector.chains import Chain, ObjectFilter, step_data

TRANSFORM = "transform"
OWN_NAME = "\0"
"""Stands for the object's name in answers that like objects share. No title has this character."""
MOST_ANSWERS = 2000


def select(snapshot: Snapshot, objects: Iterable[Object]) -> ObjectFilter:
    chosen = list(objects)
    entries = filter(None, (snapshot.entries.get(obj.id) for obj in reversed(chosen)))
    return ObjectFilter(
        {obj.id: title_of(obj) for obj in chosen},
        {entry.geometry: title_of(entry.object) for entry in entries},
        lineage(obj.parent for obj in chosen if obj.parent),
    )


class Explainer:
    """Answers from `chains`, which are frames, oldest first."""

    def __init__(self, snapshot: Snapshot, chains: Sequence[Chain]) -> None:
        self._snapshot, self._chains = snapshot, chains
        self._sharers: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for number, entry in snapshot.entries.items():
            self._sharers[entry.geometry][number] = title_of(entry.object)
        self._touching: defaultdict[str, list[Chain]] = defaultdict(list)
        for chain in reversed(chains):
            for key in {TRANSFORM if step.is_move else step.node for step in chain.steps}:
                self._touching[key].append(chain)

    def why(self, obj: Object, key: str, title: str) -> Chain | None:
        """In the last frame that touched the stream with this `key`, or the transform. `title` is `obj`'s."""
        entry = self._snapshot.entries.get(obj.id)
        geometries = {entry.geometry: title} if entry else {}
        alone = ObjectFilter({obj.id: title}, geometries, lineage([obj.parent] if obj.parent else []))
        for chain in self._touching[key]:
            if key == TRANSFORM:
                moves = replace(chain, steps=tuple(step for step in chain.steps if step.is_move)).among(alone)
                if moves.steps:
                    return moves
            elif entry and any(step.node == key and step.among(geometries) for step in chain.steps):
                found = chain.leading_to(key)
                own = found.among(alone).leading_to(key)
                if any(step.kind == "change" for step in own.steps):
                    return own
                # Another object that shares the geometry may have come, and needed the stream.
                sharers = self._sharers[entry.geometry]
                changes = (step.among(sharers) for step in found.steps if step.kind == "change")
                return replace(own, steps=(*filter(None, changes), *own.steps))
        return None

    def answers(self, obj: Object) -> list[dict[str, Any]]:
        """For the page: `why` for its transform and each of its streams, with `OWN_NAME`; newest first."""
        entry = self._snapshot.entries.get(obj.id)
        buffers = self._snapshot.geometries[entry.geometry].buffers if entry else {}
        names = {key: buffer.stream.name for key, buffer in buffers.items()} | {TRANSFORM: TRANSFORM}
        found = [
            {
                "stream": name,
                "frame": chain.frame,
                "work": chain.work,
                "steps": [*map(step_data, chain.steps)],
            }
            for key, name in names.items()
            if (chain := self.why(obj, key, OWN_NAME))
        ]
        return sorted(found, key=lambda answer: (-answer["frame"], -len(answer["steps"])))

    def all_answers(self, objects: Sequence[Object]) -> dict[str, Any]:
        """For a saved page. Objects with the same history share answers, so 10,000 like ones cost one.

        Past `MOST_ANSWERS` histories, those that end the earliest are left out, with the index -1.
        """
        entries, geometries = self._snapshot.entries, self._snapshot.geometries
        numbers = [entries[obj.id].geometry if obj.id in entries else 0 for obj in objects]
        own, own_last = self._histories([obj.id for obj in objects], per_geometry=False)
        shared, shared_last = self._histories(numbers, per_geometry=True)
        alike: defaultdict[Hashable, list[int]] = defaultdict(list)
        for place in np.argsort(-np.maximum(own_last, shared_last), kind="stable").tolist():
            number, parent = numbers[place], objects[place].parent
            buffers = geometries[number].buffers if number else {}
            names_others = len(self._sharers[number]) > 1 or any(each.follows for each in buffers.values())
            alike[own[place], shared[place], names_others and number, parent and parent.id, *buffers].append(
                place
            )
        answers, indices = [], np.full(len(objects), -1)
        for index, places in zip(range(MOST_ANSWERS), alike.values(), strict=False):
            answers.append(self.answers(objects[places[0]]))
            indices[places] = index
        return {"answers": answers, "answer_of": indices.tolist()}

    def _histories(self, keys: list[int], per_geometry: bool) -> tuple[list[int], Array]:
        """For each object or geometry, a hash of its parts in all steps, and the last frame that has any."""
        known, places = np.unique(np.array(keys, np.int64), return_inverse=True)
        hashes, last = np.zeros(len(known), np.uint64), np.zeros(len(known), int)
        random = np.random.default_rng(0)
        for chain in self._chains:
            for step in (step for step in chain.steps if step.per_geometry == per_geometry):
                parts = step.parts[np.isin(step.parts[:, 0], known)].astype(np.uint64)
                rows = np.searchsorted(known, parts[:, 0].astype(np.int64))
                parts[:, 0] = 1
                np.add.at(hashes, rows, parts @ random.integers(0, 2**64, 4, np.uint64))
                last[rows] = chain.frame
        return hashes[places].tolist(), last[places]
