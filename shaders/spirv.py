"""The little that deltaview reads from SPIR-V itself."""

from collections.abc import Iterator

import numpy as np

_HEADER_WORDS = 5
_SOURCE, _CONSTANT, _CONSTANT_COMPOSITE, _VARIABLE, _STORE = 3, 43, 44, 59, 62
_CONSTRUCT, _EXTRACT, _INSERT, _SELECT, _PHI = 80, 81, 82, 169, 245
_OUTPUT_STORAGE = 3
_FLOAT_ONE = 0x3F800000
_DISCARDS = {252, 4416, 5380}  # kill, terminate and demote
_DERIVATIVES = {87, *range(207, 216)}  # a sample with an implicit level, and the derivatives themselves


def instructions(words: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    at = _HEADER_WORDS
    while at < len(words):
        length = words[at] >> 16
        yield at, words[at] & 0xFFFF, words[at + 1 : at + length]
        at += length


def without_source_language(code: bytes) -> bytes:
    """Older validation layers reject Slang's language number, so call the language unknown."""
    words = np.frombuffer(code, np.uint32).copy()
    for at, opcode, _ in instructions(words.tolist()):
        if opcode == _SOURCE:
            words[at + 1] = 0
    return words.tobytes()


def fragment_features(code: bytes) -> tuple[bool, bool]:
    """Whether the module discards, and whether it takes implicit derivatives."""
    opcodes = {opcode for _, opcode, _ in instructions(np.frombuffer(code, np.uint32).tolist())}
    return bool(opcodes & _DISCARDS), bool(opcodes & _DERIVATIVES)


def alpha_is_one(code: bytes) -> bool:
    """Whether an optimised fragment shader provably writes a constant alpha of 1."""
    listing = [(op, args) for _, op, args in instructions(np.frombuffer(code, np.uint32).tolist())]
    followed = (_CONSTANT, _CONSTANT_COMPOSITE, _CONSTRUCT, _EXTRACT, _INSERT, _SELECT, _PHI)
    made_by = {args[1]: (op, args[2:]) for op, args in listing if op in followed}
    outputs = {args[1] for op, args in listing if op == _VARIABLE and args[2] == _OUTPUT_STORAGE}
    pending = [args[1] for op, args in listing if op == _STORE and args[0] in outputs]
    seen = set(pending)
    while pending:  # each value here must be 1, or a vector that ends in 1
        opcode, args = made_by.get(pending.pop(), (0, []))
        if opcode in (_CONSTANT_COMPOSITE, _CONSTRUCT):
            sources = args[-1:]
        elif opcode == _INSERT:
            sources = [args[0] if args[2] == 3 else args[1]]
        elif opcode == _EXTRACT and args[1:] == [3]:
            sources = args[:1]
        elif opcode in (_PHI, _SELECT):
            sources = args[::2] if opcode == _PHI else args[1:]
        elif (opcode, args) == (_CONSTANT, [_FLOAT_ONE]):
            sources = []
        else:
            return False
        pending += set(sources) - seen
        seen.update(sources)
    return True
