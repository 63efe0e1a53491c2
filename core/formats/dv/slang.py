"""Slang source with the files that it imports. Beyond those, it may import only deltaview's library."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from deltaview.core.formats.common.reading import DamagedError
from deltaview.core.formats.dv.unpacking import unpacked
from deltaview.core.formats.dv.values import Decoder, Fields, Kind, UnstorableError
from deltaview.shaders.compiler import SlangSource
from deltaview.shaders.library import LIBRARY

_KEYWORDS = ("import", "__import", "__include", "include")
_LITERAL_OR_COMMENT = r"""R"(?P<fence>[^\s()"]*)\((?s:.*?)\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|//.*|/\*(?s:.*?)(?:\*/|\Z)"""  # noqa: E501
_DIRECTIVE = (
    r"(?P<how>#[ \t]*include|(?:\b__exported\s+)?\b(?:import|__import|__include))\b\s*"
    r"""(?:"(?P<file>[^"\n]*)"|<(?P<system>[^>\n]*)>|(?P<module>[\w.]+)(?=\s*;))?(?:[ \t]*;)?"""
)
_TOKENS = re.compile(f"{_LITERAL_OR_COMMENT}|{_DIRECTIVE}")
_MAIN = "stored shader.slang"  # no import can name it


class _Unpacked(NamedTuple):
    """Only a record can make one, so a file cannot give a path in its place."""

    source: str | Path


def source_of(value: object) -> str | Path:
    """What `dv.Shader` takes, from a decoded record."""
    if not isinstance(value, _Unpacked):
        raise DamagedError(f"{str(value)[:80]!r} is not Slang source")
    return value.source


def packed(text: SlangSource) -> Fields:
    """Its `text`, and its `imports`: the user's other files, by name."""
    names: dict[Path, str] = {}
    files: dict[str, str] = {}

    def renamed(text: SlangSource) -> str:
        """Its imports now name files in one folder."""
        folder = text.path.parent if text.path else Path.cwd()
        return _TOKENS.sub(lambda token: directive(token, folder) if token["how"] else token[0], text.source)

    def directive(token: re.Match[str], folder: Path) -> str:
        path = _found(token, folder, anywhere=True) or _found(token, first_folder, anywhere=True)
        if path is None or _found(token, LIBRARY):
            return token[0]
        if path not in names:
            name = re.sub(r"\W", "_", path.stem, flags=re.ASCII)
            names[path] = name if name not in names.values() else f"{name}_{len(names)}"
            files[names[path]] = renamed(SlangSource.of(path))
        return f'{token["how"]} "{names[path]}.slang"' + ";" * (token["how"][0] != "#")

    first_folder = text.path.parent if text.path else Path.cwd()
    source = renamed(text)
    for each in (source, *files.values()):
        if fault := _foreign(each, files):
            raise UnstorableError(f"Slang source that has {fault}")
    return {"text": source, "imports": files}


def _unpack(fields: Fields, decoder: Decoder) -> _Unpacked:
    source, files = fields["text"], fields["imports"]
    if "{" not in source or not all(re.fullmatch(r"\w+", name, re.ASCII) for name in files):
        raise DamagedError(f"{source[:80]!r} is not Slang source")
    for each in (source, *files.values()):
        if fault := _foreign(each, files):
            raise DamagedError(f"its Slang source has {fault}, which could read another file")
    contents = {f"{name}.slang": text.encode() for name, text in files.items()}
    return _Unpacked(unpacked({**contents, _MAIN: source.encode()}) / _MAIN if files else source)


KIND = Kind("Slang", SlangSource, lambda text, _: packed(text), _unpack)


def _found(token: re.Match[str], folder: Path, anywhere: bool = False) -> Path | None:
    """The file that an import names, as the compiler looks for it."""
    name = token["file"] or token["system"] or (token["module"] or "").replace(".", "/")
    if not anywhere and not re.fullmatch(r"\w+(/\w+)*(\.slang)?", name):
        return None
    names = name, f"{name}.slang", f"{name.replace('_', '-')}.slang"
    return next(((folder / each).resolve() for each in names if (folder / each).is_file()), None)


def _foreign(source: str, own: Collection[str]) -> str | None:
    """What in the source could make the compiler open a file that is neither its `own` nor the library's."""
    source = re.sub(r"\\\n", "", re.sub(r"\r\n?", "\n", source))
    source = _TOKENS.sub(lambda token: " " if token[0].startswith("/") else token[0], source)  # no comments
    macros = set(re.findall(r"#\s*define\s+(\w+)", source))
    for token in _TOKENS.finditer(source):
        if token["file"] and token["file"] in [f"{name}.slang" for name in own]:
            continue
        if token["how"] and (not _found(token, LIBRARY) or macros & {*(token["module"] or "").split(".")}):
            return repr(token[0])
    for keyword in _KEYWORDS if "##" in source else ():  # a macro could paste one together
        pieces = {word for word in re.findall(r"\w+", source) if word in keyword and word != keyword}
        if pieces and re.fullmatch(f"(?:{'|'.join(pieces)})+", keyword):
            return f"## and the pieces of {keyword!r}"
    return None
