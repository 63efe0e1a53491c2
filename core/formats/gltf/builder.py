"""A glTF document and its buffer, as they grow."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from deltaview.core.formats.gltf import schema
from deltaview.geometry.arrays import Array

T = TypeVar("T")


class DocumentBuilder:
    def __init__(self) -> None:
        self.document = schema.Document(schema.About("2.0", generator="deltaview"))
        self.pieces: list[bytes | memoryview] = []
        self.size = 0
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What is shared in the scene is shared in the file."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def using(self, extension: str) -> str:
        if extension not in self.document.extensions_used:
            self.document.extensions_used.append(extension)
        return extension

    def view(self, data: bytes | memoryview, target: int | None = None) -> int:
        view = schema.BufferView(0, len(data), self.size, target=target)
        self.pieces += [data, bytes(-len(data) % 4)]
        self.size += len(data) + -len(data) % 4
        return appended(self.document.buffer_views, view)

    def accessor(self, rows: Array, target: int | None, **fields: Any) -> int:
        """For (N, 1 to 4) vectors or (N, 16) matrices, of a type that glTF has."""
        kind: Any = "MAT4" if rows.shape[1] == 16 else list(schema.SHAPES)[rows.shape[1] - 1]
        component: Any = next(code for code, dtype in schema.COMPONENTS.items() if rows.dtype == dtype)
        view = self.view(np.ascontiguousarray(rows).data.cast("B"), target)
        accessor = schema.Accessor(component, len(rows), kind, view, **fields)
        return appended(self.document.accessors, accessor)


def appended(items: list[T], item: T) -> int:
    items.append(item)
    return len(items) - 1
