"""Fitting SPIR-V to a device that lacks a feature or has low limits.

Shaders are compiled once, for no device in particular, and often before there is one. What differs between
devices is only in a module's declarations, which are rewritten here when a pipeline is built.
"""

import math
from typing import Any

import numpy as np

from deltaview.errors import LimitError
from deltaview.shaders.spirv import instructions

# Opcodes, decorations, capabilities and storage classes, as the SPIR-V specification numbers them.
_EXECUTION_MODE, _CAPABILITY, _TYPE_INT, _TYPE_ARRAY, _TYPE_RUNTIME_ARRAY = 16, 17, 21, 28, 29
_TYPE_IMAGE, _TYPE_SAMPLED_IMAGE, _TYPE_POINTER, _CONSTANT = 25, 27, 32, 43
_NAME, _MEMBER_NAME, _TYPE_STRUCT, _FUNCTION, _VARIABLE, _DECORATE = 5, 6, 30, 54, 59, 71
_BUILT_IN, _NON_WRITABLE, _LOCATION, _BINDING, _SET, _NON_UNIFORM = 11, 24, 30, 33, 34, 5300
_LOCAL_SIZE, _INDEXING_CAPABILITIES = 17, (5301, 5302, 5307)
_GROUP_BUILT_INS = (24, 25, 26, 27, 29)
_UNIFORM, _WORKGROUP, _STORAGE_BUFFER = 2, 4, 12
_DIM_3D, _DIM_BUFFER, _NOT_SAMPLED = 2, 5, 2
_BOUND_WORD, _HEADER_WORDS = 3, 5


class Declarations:
    """All of a module that comes before its functions, as instructions that can be edited."""

    def __init__(self, code: bytes) -> None:
        words = np.frombuffer(code, np.uint32).tolist()
        self._header = words[:_HEADER_WORDS]
        self._listing: list[tuple[int, list[int]]] = []
        for at, opcode, operands in instructions(words):
            if opcode == _FUNCTION:
                self._functions = code[4 * at :]
                break
            self._listing.append((opcode, operands))
        self._unname_structs()

    @property
    def code(self) -> bytes:
        words = [w for opcode, rest in self._listing for w in ((len(rest) + 1) << 16 | opcode, *rest)]
        return np.array(self._header + words, np.uint32).tobytes() + self._functions

    @property
    def locations(self) -> int:
        """How many of the four-number slots between stages it uses."""
        return max(self._decorated(_LOCATION).values(), default=-1) + 1

    def resources(self) -> dict[int, str]:
        """By binding: "block", "table", "sampler 2D", "sampler 3D", "texture", "storage" or "texels".

        The compiler has left out those that are not used, which reflection still lists.
        """
        bindings = self._decorated(_BINDING)
        kinds: dict[int, str] = {}
        volumes: set[int] = set()
        for opcode, operands in self._listing:
            if opcode == _TYPE_IMAGE and operands[2] == _DIM_BUFFER:
                kinds[operands[0]] = "texels"
            elif opcode == _TYPE_IMAGE:
                kinds[operands[0]] = "storage" if operands[6] == _NOT_SAMPLED else "texture"
                volumes |= {operands[0]} if operands[2] == _DIM_3D else set()
            elif opcode == _TYPE_SAMPLED_IMAGE:
                kinds[operands[0]] = "sampler 3D" if operands[1] in volumes else "sampler 2D"
            elif opcode == _TYPE_RUNTIME_ARRAY:
                kinds[operands[0]] = "table"
            elif opcode == _TYPE_POINTER:
                kinds[operands[0]] = kinds.get(operands[2], "block")
        return {bindings[name]: kinds[kind] for kind, name, *_ in self._all(_VARIABLE) if name in bindings}

    def push_textures(self, count: int) -> None:
        """Make the table of all textures an array of `count` in the pushed set, which needs no indexing."""
        samplers = {operands[0] for operands in self._all(_TYPE_SAMPLED_IMAGE)}
        unsigned = next((operands for operands in self._all(_TYPE_INT) if operands[1:] == [32, 0]), [])
        listing, self._listing = self._listing, []
        for opcode, operands in listing:
            if opcode == _TYPE_RUNTIME_ARRAY and operands[1] in samplers:
                length = self._header[_BOUND_WORD]
                self._header[_BOUND_WORD] += 1
                self._declare(_TYPE_INT, unsigned)
                self._listing += [
                    (_CONSTANT, [unsigned[0], length, count]),
                    (_TYPE_ARRAY, [*operands, length]),
                ]
            elif opcode == _DECORATE and operands[1] == _SET:
                self._listing.append((opcode, [operands[0], _SET, 0]))
            elif operands is unsigned:
                self._declare(opcode, operands)
            elif not _is_for_indexing(opcode, operands):
                self._listing.append((opcode, operands))

    def store_constants(self) -> None:
        """Read the frame's constants from a storage buffer, which can be larger than a uniform one."""
        for operands in self._all(_TYPE_POINTER):
            operands[1] = _STORAGE_BUFFER if operands[1] == _UNIFORM else operands[1]
        for operands in self._all(_VARIABLE):
            if operands[2] == _UNIFORM:
                operands[2] = _STORAGE_BUFFER
                first = [opcode for opcode, _ in self._listing].index(_DECORATE)
                self._listing.insert(first, (_DECORATE, [operands[1], _NON_WRITABLE]))

    def fit_group(self, limits: Any) -> list[int]:
        """Halve a kernel's work groups until the device allows them, and return their size."""
        mode = next(operands for operands in self._all(_EXECUTION_MODE) if operands[1] == _LOCAL_SIZE)
        size = [min(pair) for pair in zip(mode[2:], limits.maxComputeWorkGroupSize, strict=True)]
        while math.prod(size) > limits.maxComputeWorkGroupInvocations:
            size[size.index(max(size))] //= 2
        if size != mode[2:] and self._knows_its_group():
            raise LimitError(f"a kernel needs work groups of {mode[2:]}, but this device allows only {size}")
        mode[2:] = size
        return size

    def _unname_structs(self) -> None:
        """Mesa 22 tells structs apart by name, and refuses an `OpCopyLogical` from one to another."""
        structs = {operands[0] for operands in self._all(_TYPE_STRUCT)}
        self._listing = [
            (opcode, operands)
            for opcode, operands in self._listing
            if opcode not in (_NAME, _MEMBER_NAME) or operands[0] not in structs
        ]

    def _knows_its_group(self) -> bool:
        shares = any(operands[2] == _WORKGROUP for operands in self._all(_VARIABLE))
        return shares or any(kind in _GROUP_BUILT_INS for kind in self._decorated(_BUILT_IN).values())

    def _declare(self, opcode: int, operands: list[int]) -> None:
        if (opcode, operands) not in self._listing:
            self._listing.append((opcode, operands))

    def _all(self, opcode: int) -> list[list[int]]:
        return [operands for each, operands in self._listing if each == opcode]

    def _decorated(self, decoration: int) -> dict[int, int]:
        return {operands[0]: operands[2] for operands in self._all(_DECORATE) if operands[1] == decoration}


def _is_for_indexing(opcode: int, operands: list[int]) -> bool:
    if opcode == _CAPABILITY:
        return operands[0] in _INDEXING_CAPABILITIES
    return opcode == _DECORATE and operands[1] == _NON_UNIFORM
