"""Slang to SPIR-V and reflection, cached on disk by content. The compiler starts only on a miss."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from deltaview.errors import FileError, ShaderError
from deltaview.files import digest_of
from deltaview.geometry.descriptor import KERNELS
from deltaview.shaders import disk_cache, spirv
from deltaview.shaders.compiler_pool import HAS_SPARE_CORES, compiler_version, pool
from deltaview.shaders.library import LIBRARY, MATRIX_LAYOUT, precompiled, scratch_folder
from deltaview.shaders.reflection import Struct
from deltaview.threads import in_background

BUILTIN = Path(__file__).with_name("builtin")
# Modules with code also get -O2. Without it Slang takes half the time, and every pipeline twice as long.
_OPTIONS = ("-target", "spirv", "-fvk-use-scalar-layout", MATRIX_LAYOUT, "-default-image-format-unknown")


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
    Unless it `has_code` it is only checked and reflected, which takes a tenth of the time.
    `macros` hold in every module that is compiled from source, the user's imports too.
    """

    def __init__(
        self,
        main: SlangSource,
        entry: str,
        modules: Mapping[str, SlangSource] | None = None,
        has_code: bool = True,
        macros: Mapping[str, str] | None = None,
    ) -> None:
        self._texts = {"main": main, **(modules or {})}
        defined = (f"-D{name}={text}" for name, text in (macros or {}).items())
        self._options = "-entry", entry, "-O2" if has_code else "-no-codegen", *defined
        described = [(name, text.source, str(text.path)) for name, text in self._texts.items()]
        self._file = f"spirv/{disk_cache.key(_toolchain(), self._options, described)}"
        self._compiled = self._load()
        self._started: dict[int, Future[Compiled]] = {}  # by process id, since no thread survives a fork

    @property
    def ready(self) -> bool:
        """Whether it can be used without waiting for the compiler."""
        return self._compiled is not None

    def start(self) -> Self:
        if not self.ready:
            self._started[os.getpid()] = in_background(self._build)
        return self

    def wait(self) -> Compiled:
        """A failure is not remembered: the next use compiles again."""
        if self._compiled:
            return self._compiled
        try:
            started = self._started.get(os.getpid())
            return started.result() if started else self._build()
        finally:
            self._started.clear()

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
        compiled = _compile(self._texts, self._options)
        disk_cache.write(self._file, msgspec.msgpack.encode(compiled))
        self._compiled = compiled
        return compiled


def compile_slang(main: SlangSource, entry: str, modules: Mapping[str, SlangSource] | None = None) -> Module:
    """A `Module` that is ready. Raises `ShaderError`, with the file and line."""
    module = Module(main, entry, modules)
    module.wait()
    return module


@functools.cache
def stage(name: str, entry: str = "main", multisampled: bool = False, fetches_texels: bool = False) -> Module:
    """An entry point of `slang/stages/<name>.slang` that needs no generated code. It may not be ready yet."""
    return Module(SlangSource(stage_source(name, multisampled, fetches_texels)), entry).start()


def start_common_stages() -> None:
    """Begin on what a renderer needs and, on spare cores, on what nearly every frame does."""
    if not stage("layouts").ready:
        pool.start_all()  # here, since other threads get few turns while this one imports
    for name in ("cull", "clear") if HAS_SPARE_CORES else ():
        stage(name)


def stage_source(name: str, multisampled: bool, fetches_texels: bool) -> str:
    linking = "export static const bool FETCHES_TEXELS = true;\n" * fetches_texels  # see frame.slang
    return "#define MULTISAMPLED\n" * multisampled + f'#include "stages/{name}.slang"\n' + linking


@functools.cache
def library_struct(name: str) -> Struct:
    """The layout of a struct that `slang/stages/layouts.slang` lists."""
    return stage("layouts").struct(f"layout{name}")


def _compile(texts: Mapping[str, SlangSource], options: Sequence[str]) -> Compiled:
    try:
        binaries = precompiled(text.source for text in texts.values())
        with scratch_folder() as scratch:
            paths = {scratch / f"{module}.slang": text for module, text in texts.items()}
            for path, text in paths.items():
                path.write_text(text.source, "utf-8")
            folders = [scratch, binaries, LIBRARY, *(t.path.parent for t in texts.values() if t.path)]
            search = [argument for folder in folders for argument in ("-I", str(folder))]
            answer = pool.ask([str(scratch / "main.slang"), *options, *search, *_OPTIONS])
    except OSError as error:
        raise FileError(f"cannot compile a shader in the temporary folder: {error}") from error
    if "error" in answer:
        message = answer["error"].split("error[E39999]: import failed")[0]  # the rest is about our wrappers
        for path, text in paths.items():
            message = message.replace(str(path), str(text.path or "<source>"))
        named = next((text.path for text in texts.values() if text.path), "the shader source")
        raise ShaderError(f"{named} does not compile:\n{message.strip()}")
    read = {Path(name).resolve() for name in answer["files"]}
    ours = (scratch, binaries, LIBRARY)
    files = {str(path): digest_of(str(path)) for path in read if not any(map(path.is_relative_to, ours))}
    return Compiled(spirv.without_source_language(answer["code"]), answer["reflection"], files)


@functools.cache
def _toolchain() -> str:
    sources = [path.read_bytes() for folder in (LIBRARY, KERNELS) for path in sorted(folder.rglob("*.slang"))]
    return disk_cache.key(compiler_version(), _OPTIONS, sources)
