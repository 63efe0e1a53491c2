"""Morph targets."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from deltaview.errors import InvalidValueError
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_array,
    as_choice,
    as_floats,
    as_rows,
    require_finite,
)
from deltaview.geometry.deformers.step import BaseDeformer, DeformerStage, SceneObject, following
from deltaview.geometry.descriptor import KERNELS, GeometryDescriptor, Need, Rule, same_element
from deltaview.geometry.followers import VertexData
from deltaview.geometry.stream import Stream

_KERNELS = {"position": KERNELS / "morph.slang"} | dict.fromkeys(
    ("normal", "tangent"), KERNELS / "morph_direction.slang"
)


class Morph(BaseDeformer):
    """Adds a weighted sum of `targets`, which are (T, V, 3) offsets from the positions.

    `weights` has a number for each target, and starts at zero. `normal` and `tangent` are offsets for the
    geometry's supplied streams of those names; without them, the streams are derived from the new shape.
    """

    def __init__(
        self,
        targets: ArrayLike,
        weights: ArrayLike = None,
        *,
        normal: ArrayLike = None,
        tangent: ArrayLike = None,
    ) -> None:
        shape = as_array(targets, "morph targets").shape
        if len(shape) != 3 or shape[2] != 3 or not shape[0]:
            raise InvalidValueError(f"morph targets must have shape (T, V, 3), not {shape}")
        given = {"position": targets, "normal": normal, "tangent": tangent}
        self._offsets = {name: _offsets(name, v, shape) for name, v in given.items() if v is not None}
        self._weights = Stream("weights", np.zeros(shape[0], np.float32))
        self._leader: Morph | None = None
        if weights is not None:
            self.weights = weights

    def __repr__(self) -> str:
        return f"<Morph: {len(self._weights.array)} targets>"

    @property
    def offsets(self) -> dict[str, Array]:
        """The read-only (T, V, 3) offsets of `"position"`, and of `"normal"` and `"tangent"` if given."""
        return {name: stream.view().swapaxes(0, 1) for name, stream in self._offsets.items()}

    @property
    def weights(self) -> Array:
        """(T,), read-only. Assigning uploads these numbers and nothing else."""
        return self._weights.view()

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        values = np.array(as_floats(weights, len(self._weights.array), "morph weights"), np.float32)
        if (values != self._weights.array).any():
            self._weights.assign(values)

    @property
    def leader(self) -> "Morph | None":
        """The morph whose weights it shares, as do the twins that one morph has on several geometries."""
        return self._leader

    @leader.setter
    def leader(self, other: "Morph | None") -> None:
        if other is None:
            self._weights = Stream("weights", self._weights.array.copy()) if self._leader else self._weights
        elif isinstance(other, Morph) and other.weights.shape == self.weights.shape:
            self._weights = other._weights
        else:
            raise InvalidValueError(f"{self!r} cannot share the weights of {other!r}")
        self._leader = other

    def edit(self, ids: ArrayLike, **offsets: ArrayLike) -> None:
        """Replace the (T, N, 3) `offsets` of some vertices, such as appended ones, which have none."""
        rows = as_rows(ids, len(self._offsets["position"].array))
        names = [as_choice(name, tuple(self._offsets), "a morph's offsets") for name in offsets]
        new = {name: _offsets(name, offsets[name], (len(self.weights), len(rows), 3)) for name in names}
        for name, values in new.items():
            self._offsets[name].splice(len(self._offsets[name].array), rows, values.array)

    def apply(self, descriptor: GeometryDescriptor) -> GeometryDescriptor:
        step = DeformerStage(descriptor)
        step.require_vertices(len(self._offsets["position"].array), "each morph target")
        weights, rules = Need("weights", step.add("weights", self._weights)), {}
        for name in ("position", *step.carriable()):
            if name in self._offsets:
                base = Need("base", step.before(name), same_element)
                offsets = Need("offsets", step.add(f"{name}_offsets", self._offsets[name]), same_element)
                rules[name] = Rule(_KERNELS[name], (base, offsets, weights), 0, like=base.node)
        return step.finish(rules)

    def bound_to(self, obj: SceneObject) -> Self:
        offsets = {name: following(stream, obj) for name, stream in self._offsets.items()}
        if offsets == self._offsets:
            return self
        twin = copy.copy(self)
        twin._offsets, twin._leader = offsets, self._leader or self
        return twin

    def copied(self, copies: Mapping[Any, Any]) -> Self:
        twin = copy.copy(self)
        twin._weights, twin._leader = Stream("weights", self._weights.array.copy()), None
        return twin


def _offsets(name: str, value: ArrayLike, shape: tuple[int, ...]) -> VertexData:
    offsets, what = as_array(value, name), f"the morph targets' {name} offsets"
    if offsets.shape != shape:
        raise InvalidValueError(f"{what} must have shape {shape}, not {offsets.shape}")
    require_finite(offsets.reshape(-1, 3), what)
    return VertexData("targets", offsets.swapaxes(0, 1).astype(np.float32, "C"))
