"""Checking that barriers separate the commands that conflict, while `DELTAVIEW_VALIDATE` is set.

Vulkan's validation layer cannot see accesses through device addresses, which is how shaders reach buffers.
Here a transfer touches the bytes that it names, and a shader all of each buffer and image that its code can
reach (see accesses.py). Two commands with no barrier between them conflict if one writes what the other
touches, except that:

- Commands that only write, or that use atomics, through an argument of the same name share its memory.
- In one shader, different addresses are different arrays.
- Commands can `declare` the parts that they touch, as those that both read and write the heap must.

A buffer whose address is itself read from memory, as a Slang pass's sockets are, must be named by `reach`.
"""

import sys
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from deltaview.core.gpu import instance
from deltaview.core.gpu.accesses import Mode, Root, accesses_of
from deltaview.core.gpu.binding import Images
from deltaview.core.gpu.layouts import CONSTANT_BYTES, CONSTANTS, STORAGE_IMAGE, PipelineLayout
from deltaview.core.gpu.resources import Buffer, Image, Layer
from deltaview.shaders.compiler import Module, library_struct
from deltaview.shaders.reflection import Struct

_WHOLE = range(2**62)
_accesses: weakref.WeakKeyDictionary[Module, dict[Root, Mode]] = weakref.WeakKeyDictionary()


class _Declaration(NamedTuple):
    group: str
    reads: frozenset[Hashable]
    writes: frozenset[Hashable]


class _Access(NamedTuple):
    mode: Mode
    span: range = _WHOLE
    """Bytes of a buffer, or layers of an image, level after level."""
    module: Module | None = None
    argument: str = ""
    address: int = 0
    declared: _Declaration | None = None

    def conflicts(self, other: "_Access") -> bool:
        """With an access to the same resource, where at least one of the two writes."""
        if self.span.start >= other.span.stop or other.span.start >= self.span.stop:
            return False
        if (one := self.declared) and (two := other.declared) and one.group == two.group:
            return bool(one.writes & (two.reads | two.writes) or two.writes & one.reads)
        if not (self.module and other.module):
            return True
        shared = self.mode == other.mode == Mode.WRITE or Mode.ATOMIC in self.mode & other.mode
        if shared and self.argument == other.argument:
            return False
        return self.module is not other.module or self.address == other.address


class AddressSpace:
    """A queue's buffers, and the frame's constants as they were last written, which hold pointers to some."""

    def __init__(self) -> None:
        self.buffers: set[Buffer] = set()
        self.textures: set[Image] = set()
        """The images that a shader can reach through the texture table."""
        self.constants = bytearray(CONSTANT_BYTES)

    def discard(self, resource: object) -> None:
        self.buffers -= {resource}
        self.textures -= {resource}

    def resource_at(self, address: int) -> Hashable:
        """Memory that the queue does not own is known only by its address."""
        return next((each for each in self.buffers if 0 <= address - each.address < each.size), address)


class Hazards:
    """The accesses of one command buffer since its last barrier."""

    def __init__(self, space: AddressSpace, constants: Buffer) -> None:
        self._space, self._constants = space, constants
        self._reads: defaultdict[Hashable, dict[_Access, str]] = defaultdict(dict)
        self._writes: defaultdict[Hashable, dict[_Access, str]] = defaultdict(dict)
        """By resource, each with the line that recorded it."""
        self._declared: _Declaration | None = None
        self._reached: list[tuple[Hashable, _Access]] = []

    def barrier(self) -> None:
        self._reads.clear()
        self._writes.clear()

    def declare(self, group: str, reads: Iterable[Hashable], writes: Iterable[Hashable]) -> None:
        self._declared = _Declaration(group, frozenset(reads), frozenset(writes))

    def reach(self, buffer: Buffer, writes: bool) -> None:
        self._reached.append((buffer, _Access(Mode.READ | Mode.WRITE if writes else Mode.READ)))

    def transfer(
        self,
        reads: Iterable[tuple[Buffer | Image, range | None]] = (),
        writes: Iterable[tuple[Buffer | Image, range | None]] = (),
    ) -> None:
        """A command that runs no shader. `None` is all of a resource."""
        sides = (Mode.READ, reads), (Mode.WRITE, writes)
        self._add([(each, _Access(mode, span or _WHOLE)) for mode, side in sides for each, span in side])

    def update(self, target: Buffer, offset: int, data: bytes | bytearray) -> None:
        self.transfer(writes=[(target, range(offset, offset + len(data)))])
        if target is self._constants:
            self._space.constants[offset : offset + len(data)] = data

    def run(
        self,
        modules: Iterable[Module],
        bound: PipelineLayout,
        given: Images,
        layout: Struct,
        arguments: bytes | bytearray,
    ) -> None:
        """A dispatch or draw of these stages, with `arguments` in `layout` as their push constants."""
        declared, self._declared = self._declared, None
        views = {binding: each[0] if isinstance(each, tuple) else each for binding, each in given.items()}
        images = {binding: each.image if isinstance(each, Layer) else each for binding, each in views.items()}
        read: list[Hashable] = [*self._space.textures] if bound.has_table else []
        for binding, kind, length, _ in bound.descriptors:
            if binding == CONSTANTS:
                read.append(self._constants)
            elif kind != STORAGE_IMAGE:
                read += [images[each] for each in range(binding, binding + length) if each in images]
        found, self._reached = [(resource, _Access(Mode.READ)) for resource in read] + self._reached, []
        for module in modules:
            if module not in _accesses:
                _accesses[module] = accesses_of(module.code)
            for (source, offset), mode in _accesses[module].items():
                if offset is not None:
                    block = arguments if source is None else self._space.constants
                    address = int.from_bytes(block[offset : offset + 8], "little")
                    name = _field_at(layout if source is None else library_struct("Frame"), offset)
                    access = _Access(mode, _WHOLE, module, name, address, declared)
                    found += [(self._space.resource_at(address), access)] * bool(address)
                elif source in images:
                    found.append(
                        (images[source], _Access(mode, _WHOLE, module, f"binding {source}", 0, declared))
                    )
        self._add(found)

    def skip(self) -> None:
        """A dispatch had no threads."""
        self._declared, self._reached = None, []

    def _add(self, accesses: list[tuple[Hashable, _Access]]) -> None:
        """One command's accesses, which do not conflict with each other."""
        line = _caller()
        for resource, access in accesses:
            earlier = self._writes[resource] | (self._reads[resource] if access.mode != Mode.READ else {})
            for other in filter(access.conflicts, earlier):
                instance.report(
                    f"a barrier is missing: {earlier[other]} {_described(other, resource)}, "
                    f"and then {line} {_described(access, resource)}"
                )
        for resource, access in accesses:
            (self._reads if access.mode == Mode.READ else self._writes)[resource][access] = line


def _field_at(layout: Struct, offset: int) -> str:
    field = max((f for f in layout.fields.values() if f.offset <= offset), key=lambda f: f.offset)
    return field.name + (f"+{offset - field.offset}" if offset > field.offset else "")


def _described(access: _Access, resource: Hashable) -> str:
    kind = f"an image ({resource.format})" if isinstance(resource, Image) else "a buffer"
    verb = "reads" if access.mode == Mode.READ else "writes"
    return f"{verb} {kind}" + (f" through `{access.argument}`" if access.argument else "")


def _caller() -> str:
    """The innermost line outside this package that records a command."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals["__name__"].startswith((__package__, "contextlib")):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
