"""Slang to SPIR-V and reflection, cached on disk by content. The compiler starts only on a miss."""

import atexit
import functools
import json
import os
import re
import shutil
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple, Self

import msgspec
from xxhash import xxh3_128_hexdigest

from deltaview.errors import FileError, ShaderError
from deltaview.files import digest_of
from deltaview.geometry.descriptor import KERNELS
from deltaview.shaders import disk_cache, spirv
from deltaview.shaders.compiler_pool import compiler_library, pool
from deltaview.shaders.reflection import Struct
from deltaview.threads import in_parallel

LIBRARY = Path(__file__).resolve().with_name("slang")
BUILTIN = Path(__file__).with_name("builtin")
_IMPORT = re.compile(r"^(?:__exported )?import ([\w.]+);", re.MULTILINE)
_MATRICES = "-matrix-layout-column-major"
_OPTIONS = ("-target", "spirv", "-fvk-use-scalar-layout", _MATRICES, "-O2", "-default-image-format-unknown")


@dataclass(frozen=True, slots=True)
class SlangSource:
    """A snapshot of Slang source. `path` names it in errors, and its folder is searched for imports."""

    source: str
    path: Path | None = None

    @staticmethod
    def of(source: str | Path) -> "SlangSource":
        if isinstance(source, str):
            return SlangSource(source)
        try:
            return SlangSource(source.read_text("utf-8-sig", errors="replace"), source)
        except OSError as error:
            raise FileError(f"cannot read {source}: {error.strerror}") from error


class Compiled(NamedTuple):
    """What the disk cache holds of a module."""

    code: bytes
    reflection: str
    files: dict[str, str]
    """The digest of each of the user's other files that it imports."""


class Module:
    """The `entry` point of `main`, which can import the library and `modules` by name.

    It is read from the disk cache if it is there. Otherwise it compiles in the background after `start`, and
    at the latest when it is used, which then waits, and raises `ShaderError` with the file and line.
    """

    def __init__(
        self, main: SlangSource, entry: str, modules: Mapping[str, SlangSource] | None = None
    ) -> None:
        self._texts, self._entry = {"main": main, **(modules or {})}, entry
        described = [(name, text.source, str(text.path)) for name, text in self._texts.items()]
        self._file = f"spirv/{_key(_toolchain(), entry, described)}"
        self._compiled = self._load()
        self._started: dict[int, Future[Compiled]] = {}  # by process id, since no thread survives a fork

    @property
    def ready(self) -> bool:
        """Whether it can be used without waiting for the compiler."""
        return self._compiled is not None

    def start(self) -> Self:
        if not self.ready:
            future = self._started[os.getpid()] = Future()

            def run() -> None:
                try:
                    future.set_result(self._build())
                except BaseException as error:
                    future.set_exception(error)

            threading.Thread(target=run, daemon=True).start()  # so that Ctrl-C need not wait for it
        return self

    def wait(self) -> Compiled:
        """A failure is not remembered: the next use compiles again."""
        started = self._started.pop(os.getpid(), None)
        return self._compiled or (started.result() if started else self._build())

    @functools.cached_property
    def code(self) -> bytes:
        return self.wait().code

    @property
    def files(self) -> list[Path]:
        """The user's other files that it imports."""
        return [Path(name) for name in self.wait().files]

    @functools.cached_property
    def group(self) -> list[int]:
        """The size of a compute stage's work groups."""
        return list(self._reflection["entryPoints"][0].get("threadGroupSize", []))

    @functools.cached_property
    def constants(self) -> dict[str, int]:
        """Specialisation constant ids by name."""
        return self._bound("specializationConstant")

    @functools.cached_property
    def bindings(self) -> dict[str, int]:
        return self._bound("descriptorTableSlot")

    @functools.cached_property
    def arguments(self) -> Struct:
        """Its push constants."""
        return next(map(self.struct, self._bound("pushConstantBuffer")), Struct({}))

    @functools.cached_property
    def traces(self) -> bool:
        """Whether it calls the functions of trace.slang, and so needs the BVH."""
        return b"TRACES_RAYS" in self.code

    def struct(self, parameter: str) -> Struct:
        """The element type of a global constant or structured buffer."""
        kind = self._parameters[parameter]["type"]
        return Struct(kind.get("resultType") or kind["elementType"])

    @functools.cached_property
    def _reflection(self) -> Any:
        return json.loads(self.wait().reflection)

    @functools.cached_property
    def _parameters(self) -> dict[str, Any]:
        return {parameter["name"]: parameter for parameter in self._reflection["parameters"]}

    def _bound(self, kind: str) -> dict[str, int]:
        bindings = {name: parameter.get("binding", {}) for name, parameter in self._parameters.items()}
        return {name: binding["index"] for name, binding in bindings.items() if binding.get("kind") == kind}

    def _load(self) -> Compiled | None:
        if stored := disk_cache.read(self._file):
            compiled = Compiled(*msgspec.msgpack.decode(stored))
            if all(digest_of(name) == digest for name, digest in compiled.files.items()):
                return compiled
        return None

    def _build(self) -> Compiled:
        compiled = _compile(self._texts, self._entry)
        disk_cache.write(self._file, msgspec.msgpack.encode(compiled))
        self._compiled = compiled
        return compiled


def compile_slang(main: SlangSource, entry: str, modules: Mapping[str, SlangSource] | None = None) -> Module:
    """A `Module` that is ready. Raises `ShaderError`, with the file and line."""
    module = Module(main, entry, modules)
    module.wait()
    return module


@functools.cache
def stage(name: str, entry: str = "main", multisampled: bool = False) -> Module:
    """An entry point of `slang/stages/<name>.slang` that needs no generated code. It may not be ready yet."""
    return Module(SlangSource(stage_source(name, multisampled)), entry).start()


def stage_source(name: str, multisampled: bool) -> str:
    return "#define MULTISAMPLED\n" * multisampled + f'#include "stages/{name}.slang"\n'


@functools.cache
def library_struct(name: str) -> Struct:
    """The layout of a struct that `slang/stages/layouts.slang` lists."""
    return stage("layouts").struct(f"layout{name}")


def _compile(texts: Mapping[str, SlangSource], entry: str) -> Compiled:
    try:
        with TemporaryDirectory(prefix="deltaview-") as name:
            scratch = Path(name).resolve()
            paths = {scratch / f"{module}.slang": text for module, text in texts.items()}
            for path, text in paths.items():
                path.write_text(text.source, "utf-8")
            folders = [
                scratch,
                _precompiled(),
                LIBRARY,
                *(text.path.parent for text in texts.values() if text.path),
            ]
            search = [argument for folder in folders for argument in ("-I", str(folder))]
            answer = pool.ask([str(scratch / "main.slang"), "-entry", entry, *search, *_OPTIONS])
    except OSError as error:
        raise FileError(f"cannot compile a shader in the temporary folder: {error}") from error
    if "error" in answer:
        message = answer["error"].split("error[E39999]: import failed")[0]  # the rest is about our wrappers
        for path, text in paths.items():
            message = message.replace(str(path), str(text.path or "<source>"))
        named = next((text.path for text in texts.values() if text.path), "the shader source")
        raise ShaderError(f"{named} does not compile:\n{message.strip()}")
    read = {Path(name).resolve() for name in answer["files"]}
    ours = (scratch, _precompiled(), LIBRARY.resolve())
    files = {str(path): digest_of(str(path)) for path in read if not any(map(path.is_relative_to, ours))}
    return Compiled(spirv.without_source_language(answer["code"]), answer["reflection"], files)


_library_locks: dict[int, threading.Lock] = {}
"""By process id, since a fork may copy a lock that is held."""


def _precompiled() -> Path:
    """A folder with the library as binary modules, which load five times faster than its source parses."""
    with _library_locks.setdefault(os.getpid(), threading.Lock()):
        return _library_folder()


@functools.cache
def _library_folder() -> Path:
    folder = Path(mkdtemp(prefix="deltaview-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "deltaview").mkdir()
    sources = {f"deltaview/{path.stem}": path for path in sorted(LIBRARY.glob("deltaview/*.slang"))}
    sources["deltaview"] = LIBRARY / "deltaview.slang"
    # A binary module names its source's path, so each installation has its own.
    contents = [(str(path), path.read_bytes()) for path in sources.values()]
    file = f"library/{_key(_compiler_version(), contents)}"
    if stored := disk_cache.read(file):
        for name, module in msgspec.msgpack.decode(stored).items():
            (folder / name).write_bytes(module)
    elif _compile_library(sources, folder):
        made = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.slang-module")}
        disk_cache.write(file, msgspec.msgpack.encode({n: path.read_bytes() for n, path in made.items()}))
    return folder


def _compile_library(sources: Mapping[str, Path], folder: Path) -> bool:
    """Say whether all of it compiled. A module that fails is parsed, and reported, by what imports it."""

    def compile_module(name: str) -> bool:
        target, search = folder / f"{name}.slang-module", ("-I", str(folder), "-I", str(LIBRARY))
        if module := pool.ask([str(sources[name]), *search, _MATRICES, "-o", str(target)]).get("module"):
            target.write_bytes(module)
        return bool(module)

    pool.start_all()
    order, compiled = TopologicalSorter[str](), list[bool]()
    for name, path in sources.items():
        order.add(name, *(found.replace(".", "/") for found in _IMPORT.findall(path.read_text("utf-8"))))
    order.prepare()
    while names := order.get_ready():
        compiled += in_parallel(compile_module, names)
        order.done(*names)
    return all(compiled)


def _key(*parts: object) -> str:
    return xxh3_128_hexdigest(msgspec.msgpack.encode(parts))


def _compiler_version() -> tuple[object, ...]:
    compiler = compiler_library()
    return compiler.name, compiler.stat().st_size, _OPTIONS


@functools.cache
def _toolchain() -> str:
    sources = [path.read_bytes() for folder in (LIBRARY, KERNELS) for path in sorted(folder.rglob("*.slang"))]
    return _key(*_compiler_version(), sources)
