"""Every error and warning that deltaview raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class Error(Exception):
    """Base of every error raised on purpose."""


class InvalidValueError(Error, ValueError):
    """An argument has the right type but a value that cannot be used."""


class InvalidTypeError(Error, TypeError):
    """An argument has the wrong type, or a keyword is unknown."""


class NotFoundError(Error, KeyError):
    """Nothing has the name that was asked for."""

    __str__ = Exception.__str__  # KeyError would quote the message


class FileError(Error, ValueError):
    """A file cannot be read or written; the message names it and the cause."""


class MissingExtraError(Error, ImportError):
    """A feature needs an optional package."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)
        self.msg = (
            f"{feature} needs the '{extra}' extra: run pip install '.[{extra}]' in deltaview's checkout"
        )


class RequirementError(Error):
    """A shader needs a stream that can be neither found nor derived."""


class ShaderError(Error):
    """Slang source does not compile; the message names the file and line."""


class GraphError(Error, ValueError):
    """A render graph is not valid; the message names the node and socket."""


class DeviceError(Error):
    """There is no usable Vulkan device, or it failed."""


class LimitError(DeviceError, ValueError):
    """More was asked for than the device allows or has free; the message gives both sizes."""


class DeviceLostError(DeviceError):
    """The device stopped responding. The scene is whole, and a new renderer can draw it."""


class ClosedError(Error, ValueError):
    """A renderer was used after `close()`."""


class ContentWarning(UserWarning):
    """Part of a file or an edited shader could not be honoured; the rest is drawn."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown `name`: the nearest of `known`, or all of them."""
    names = sorted(known)
    if close := get_close_matches(name, names, n=1):
        return f"did you mean {close[0]!r}?"
    return f"there are: {', '.join(names[:24]) or 'none'}"
