"""A step: one link of the chain from an edit to the work that it caused."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from deltaview.geometry.arrays import Array

StepKind = Literal["change", "edit", "inherit", "upload", "measure", "follow", "dispatch"]

MOST_NAMED = 32
"""A step names up to this many of its objects."""


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One link of a frame's chain, for all like objects at once.

    A `change` restructures objects. An `edit` uploads the edited rows of a stream, and an `upload` what
    the device did not have. Children `inherit` a move, and what lists moved objects `follow`s them. A colour
    map's range is found by a `measure`. A `dispatch` derives rows on the GPU.
    """

    kind: StepKind
    what: str
    """A stream's name, or for a `change`, its cause."""
    node: str
    """The key of its node in the inspector's graph; empty if it has none."""
    label: str
    """Its name in `frame.stats`."""
    objects: tuple[str, ...]
    """The first few that it reaches."""
    per_geometry: bool
    parts: Array = field(repr=False)
    """A row for each geometry or object: its number or id, its rows in the step and in all, and its bytes."""
    upstream: frozenset[str] = field(default=frozenset(), repr=False)
    """The keys of the streams from which its own is derived."""
    follows: Mapping[int, Mapping[int, str]] = field(default_factory=dict, repr=False)
    """For a `follow`: by geometry, the titles of the objects that place it, by id."""

    @property
    def rows(self) -> int:
        return int(self.parts[:, 1].sum())

    @property
    def of_rows(self) -> int:
        return int(self.parts[:, 2].sum())

    @property
    def bytes(self) -> int:
        """Uploaded."""
        return int(self.parts[:, 3].sum())

    @property
    def is_move(self) -> bool:
        return self.label == "transform" and not self.per_geometry

    def among(self, titles: Mapping[int, str]) -> "Step | None":
        """Its parts for these geometries or objects, if it has any. `titles` are by number or id."""
        keys = self.parts[:, 0]
        own = self.parts[keys == next(iter(titles)) if len(titles) == 1 else np.isin(keys, list(titles))]
        if not len(own):
            return None
        follows = {key: self.follows[key] for key in own[:, 0].tolist()} if self.follows else {}
        names = tuple(titles[key] for key in own[:MOST_NAMED, 0].tolist())
        return replace(self, objects=names, parts=own, follows=follows)
