"""Which attributes of a class its users may set. The scene file and the viewport's panel go by this."""

import functools
from types import MemberDescriptorType


def settable(thing: object) -> tuple[str, ...]:
    """The public properties and other descriptors that can be assigned, those of base classes first."""
    kind: type = thing if isinstance(thing, type) else type(thing)
    return _settable(kind)


@functools.cache
def _settable(kind: type) -> tuple[str, ...]:
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    return tuple(
        name for name, member in members.items() if not name.startswith("_") and _takes_values(member)
    )


def _takes_values(member: object) -> bool:
    if isinstance(member, property):
        return member.fset is not None
    return hasattr(type(member), "__set__") and not isinstance(member, MemberDescriptorType)
