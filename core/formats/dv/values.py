"""Python values as JSON, and back. Something with an identity becomes a record, so sharing is kept."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from deltaview.core.formats.common.reading import DamagedError
from deltaview.core.formats.dv.archive import ArrayReader, ArrayWriter
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import Error
from deltaview.geometry.device_array import DeviceArray

Fields = dict[str, Any]

NEWER = "; was it written by a newer deltaview?"
_PLAIN = {type(None), bool, int, str}
_UNFINISHED = object()


class UnstorableError(Error):
    """Names something of a program's own, which only its code could bring back."""


@dataclass(frozen=True, slots=True)
class Kind:
    """How the instances of a class, and of its subclasses that have no kind, become records."""

    name: str
    of: type
    fields: Callable[[Any, "Encoder"], Fields]
    make: Callable[[Fields, "Decoder"], Any]


class Encoder:
    def __init__(
        self, kinds: Collection[Kind], scene: Scene, members: Collection[Object], arrays: ArrayWriter
    ) -> None:
        self.scene, self.members, self.arrays = scene, members, arrays
        self.records: list[Fields] = []
        self.left_out: dict[str, None] = {}
        self.wanted_streams: dict[str, None] = {}
        """Those that the shaders and deformers so far could read."""
        self._kinds: dict[type, Kind | None] = {kind.of: kind for kind in kinds}
        self._numbers: dict[
            int, tuple[int, object]
        ] = {}  # with the thing, so that its `id` is not used again

    def fields(self, fields: Fields) -> Fields:
        return {name: value if type(value) in _PLAIN else self.value(value) for name, value in fields.items()}

    def value(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if kind is tuple or kind is list:
            return [self.value(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return {"array": self.arrays.add(value)}
        if kind is Object and value in self.members:
            return {"object": value.id}
        if known := self._numbers.get(id(value)):
            return {"record": known[0]}
        if found := self._kind_of(kind):
            record = {"type": found.name, **self.fields(found.fields(value, self))}
            self._numbers[id(value)] = len(self.records), value
            self.records.append(record)
            return {"record": len(self.records) - 1}
        if isinstance(value, DeviceArray):
            return self.value(np.asarray(value))
        if isinstance(value, np.generic | np.ndarray):
            return self.value(value.tolist())
        if isinstance(value, Mapping):
            return {"map": [[self.value(key), self.value(item)] for key, item in value.items()]}
        if isinstance(value, str):
            return str(value)
        if isinstance(value, Sequence):
            return self.value(list(value))
        raise UnstorableError(f"a {kind.__name__}")

    def storable(self, things: Sequence[Any], owner: str) -> list[Any]:
        """Those of `things` that can be stored. The others are noted as left out."""
        kept = []
        for thing in things:
            try:
                self.value(thing)
                kept.append(thing)
            except UnstorableError as error:
                self.left_out[f"{error} of {owner}"] = None
        return kept

    def _kind_of(self, kind: type) -> Kind | None:
        if kind not in self._kinds:
            self._kinds[kind] = next(filter(None, map(self._kinds.get, kind.__mro__)), None)
        return self._kinds[kind]


class Decoder:
    """A record is made when it is first referred to. Only the listed kinds can be."""

    def __init__(self, kinds: Collection[Kind], records: list[Fields], arrays: ArrayReader) -> None:
        self.scene = Scene()
        self.elsewhere = Scene()
        """Holds what stands for objects of other scenes."""
        self.temporary: list[Object] = []
        """Objects that the scene has only until it has been read."""
        self._kinds = {kind.name: kind for kind in kinds}
        self._records, self._arrays = records, arrays
        self._made: dict[int, Any] = {}

    def fields(self, fields: Fields) -> Fields:
        return {name: value if type(value) in _PLAIN else self.value(value) for name, value in fields.items()}

    def value(self, value: Any) -> Any:
        if type(value) is list:
            return tuple([self.value(item) for item in value])
        if type(value) is not dict:
            return value
        ((tag, content),) = value.items()
        match tag:
            case "record":
                return self._record(content)
            case "array":
                return self._arrays.take(*content)
            case "object":
                return self.scene[int(content)]
            case "map":
                return dict(self.value(content))
            case "float":
                return float(content)
        raise DamagedError(f"it has a value of the unknown form {tag!r}{NEWER}")

    def _record(self, number: int) -> Any:
        made = self._made.get(number)
        if made is _UNFINISHED:
            raise DamagedError(f"record {number} is part of itself")
        if made is None:
            if not 0 <= number < len(self._records):
                raise DamagedError(f"it refers to record {number}, but has {len(self._records)}")
            self._made[number] = _UNFINISHED
            fields = self.fields(self._records[number])
            if (name := fields.pop("type")) not in self._kinds:
                raise DamagedError(f"it has a record of the unknown type {name!r}{NEWER}")
            made = self._made[number] = self._kinds[name].make(fields, self)
        return made
