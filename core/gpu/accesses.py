"""What a shader reads and writes, found by following its pointers and images through its SPIR-V.

Each access is traced back to a *root*: a pointer in the push constants or the frame's constants, or an image.
The analysis ignores control flow, so it also finds accesses that a specialisation constant switches off.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from deltaview.shaders.spirv import instructions


class Mode(Flag):
    READ = auto()
    WRITE = auto()
    ATOMIC = auto()


class Root(NamedTuple):
    binding: int | None
    """`None` for the push constants."""
    offset: int | None
    """Of a pointer in its block, in bytes; `None` for an image or for the block itself."""


_Path = tuple[int, ...]
"""Indices into nested structs and arrays."""

# Opcodes, decorations and storage classes, as the SPIR-V specification numbers them.
_TYPE_INT, _TYPE_STRUCT, _TYPE_POINTER, _CONSTANT = 21, 30, 32, 43
_FUNCTION, _PARAMETER, _CALL, _VARIABLE, _LOAD, _STORE, _RETURN_VALUE = 54, 55, 57, 59, 61, 62, 254
_DECORATE, _MEMBER_DECORATE, _CONSTRUCT, _EXTRACT, _INSERT, _PHI = 71, 72, 80, 81, 82, 245
_IMAGE_READ, _IMAGE_WRITE, _ATOMIC_STORE = 98, 99, 228
_ACCESS_CHAINS, _ATOMICS = (65, 66, 67, 70), range(227, 243)
_COPIES = (83, 113, 114, 117, 120, 124, 128, 130, 169, 400)  # copies, casts, sums and selections
_BINDING, _OFFSET = 33, 35
_PUSH_CONSTANT, _PHYSICAL = 9, 5349


def accesses_of(code: bytes) -> dict[Root, Mode]:
    """Memory that is reached through a pointer which was itself read from memory is left out."""
    flow = _Flow()
    for _, opcode, operands in instructions(np.frombuffer(code, np.uint32).tolist()):
        flow.read(opcode, operands)
    return flow.solve()


class _Flow:
    """A graph over SPIR-V ids. A variable, and a pointer into one, stand for the value that is held there."""

    def __init__(self) -> None:
        self._edges: defaultdict[object, list[tuple[object, _Path, _Path]]] = defaultdict(list)
        """From an id: the id that it flows to, which part of it does, and which part of that it becomes."""
        self._seeds: list[tuple[object, _Path, Root]] = []
        self._uses: list[tuple[int, Mode]] = []
        self._found: dict[Root, Mode] = {}
        self._numbers: dict[int, int] = {}
        self._bindings: dict[int, int] = {}
        self._offsets: dict[tuple[int, int], int] = {}
        self._members: dict[int, list[int]] = {}
        self._pointees: dict[int, int] = {}
        self._address_types: set[int] = set()
        self._places: dict[int, tuple[int, _Path]] = {}  # a variable, and a path into it
        self._function = self._parameters = 0

    def read(self, opcode: int, operands: list[int]) -> None:
        if opcode == _LOAD:
            if operands[2] in self._places:
                variable, path = self._places[operands[2]]
                self._flows(variable, operands[1], taken=path)
            else:
                self._uses.append((operands[2], Mode.READ))
        elif opcode == _STORE:
            if operands[0] in self._places:
                variable, path = self._places[operands[0]]
                self._flows(operands[1], variable, put=path)
            else:
                self._uses.append((operands[0], Mode.WRITE))
        elif opcode in _ACCESS_CHAINS:
            if operands[2] in self._places:  # an index that is not constant stands for the first element
                variable, path = self._places[operands[2]]
                self._places[operands[1]] = (
                    variable,
                    (*path, *(self._numbers.get(i, 0) for i in operands[3:])),
                )
            else:
                self._flows(operands[2], operands[1])
        elif opcode in _COPIES or opcode == _PHI:
            for source in operands[2 :: 2 if opcode == _PHI else 1]:
                self._flows(source, operands[1])
        elif opcode == _EXTRACT:
            self._flows(operands[2], operands[1], taken=tuple(operands[3:]))
        elif opcode == _CONSTRUCT:
            for i, source in enumerate(operands[2:]):
                self._flows(source, operands[1], put=(i,))
        elif opcode == _INSERT:
            self._flows(operands[2], operands[1], put=tuple(operands[4:]))
            self._flows(operands[3], operands[1])
        elif opcode in _ATOMICS:
            self._uses.append((operands[0 if opcode == _ATOMIC_STORE else 2], Mode.ATOMIC))
        elif opcode in (_IMAGE_READ, _IMAGE_WRITE):
            self._uses.append(
                (operands[2], Mode.READ) if opcode == _IMAGE_READ else (operands[0], Mode.WRITE)
            )
        else:
            self._read_call(opcode, operands)
            self._read_declaration(opcode, operands)

    def solve(self) -> dict[Root, Mode]:
        held: defaultdict[object, set[tuple[_Path, Root]]] = defaultdict(set)
        pending = self._seeds
        while pending:
            value, path, root = pending.pop()
            if (path, root) not in held[value]:
                held[value].add((path, root))
                for target, taken, put in self._edges[value]:
                    if path[: len(taken)] == taken:
                        pending.append((target, put + path[len(taken) :], root))
        for value, mode in self._uses:
            for _, root in held[value]:
                self._found[root] = self._found.get(root, mode) | mode
        return self._found

    def _flows(self, source: object, target: object, taken: _Path = (), put: _Path = ()) -> None:
        self._edges[source].append((target, taken, put))

    def _read_call(self, opcode: int, operands: list[int]) -> None:
        if opcode == _FUNCTION:
            self._function, self._parameters = operands[1], 0
        elif opcode == _PARAMETER:
            slot, self._parameters = (self._function, self._parameters), self._parameters + 1
            self._flows(slot, operands[1])
            if operands[0] in self._pointees:
                self._places[operands[1]] = operands[1], ()
                self._flows(operands[1], slot)
        elif opcode == _RETURN_VALUE:
            self._flows(operands[0], self._function)
        elif opcode == _CALL:
            self._flows(operands[2], operands[1])
            for i, argument in enumerate(operands[3:]):
                variable, path = self._places.get(argument, (argument, ()))
                self._flows(variable, (operands[2], i), taken=path)
                if argument in self._places:
                    self._flows((operands[2], i), variable, put=path)

    def _read_declaration(self, opcode: int, operands: list[int]) -> None:
        if opcode == _DECORATE and operands[1] == _BINDING:
            self._bindings[operands[0]] = operands[2]
        elif opcode == _MEMBER_DECORATE and operands[2] == _OFFSET:
            self._offsets[operands[0], operands[1]] = operands[3]
        elif opcode == _CONSTANT:
            self._numbers[operands[1]] = operands[2]
        elif opcode == _TYPE_STRUCT:
            self._members[operands[0]] = operands[1:]
        elif (opcode, *operands[1:2]) in ((_TYPE_POINTER, _PHYSICAL), (_TYPE_INT, 64)):
            self._address_types.add(operands[0])
        elif opcode == _TYPE_POINTER:
            self._pointees[operands[0]] = operands[2]
        elif opcode == _VARIABLE:
            kind, variable, storage = operands[:3]
            self._places[variable] = variable, ()
            binding, pointee = self._bindings.get(variable), self._pointees[kind]
            if binding is None and storage != _PUSH_CONSTANT:
                return
            if pointee in self._members:
                self._seeds += [(variable, path, Root(binding, at)) for path, at in self._pointers(pointee)]
            else:
                self._seeds.append((variable, (), Root(binding, None)))

    def _pointers(self, struct: int) -> Iterator[tuple[_Path, int]]:
        """Each pointer in a struct, with its offset."""
        for i, member in enumerate(self._members.get(struct, ())):
            offset = self._offsets[struct, i]
            if member in self._address_types:
                yield (i,), offset
            yield from (((i, *path), offset + within) for path, within in self._pointers(member))
