"""Slang to SPIR-V and reflection, cached on disk by content. The compiler starts only on a miss."""

import atexit
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from deltaview.errors import FileError, ShaderError
from deltaview.geometry.descriptor import KERNELS
from deltaview.shaders import disk_cache, spirv
from deltaview.shaders.reflection import Struct

LIBRARY = Path(__file__).resolve().with_name("slang")
BUILTIN = Path(__file__).with_name("builtin")
_IMPORT = re.compile(r"^(?:__exported )?import ([\w.]+);", re.MULTILINE)
_MATRICES = "-matrix-layout-column-major"
_OPTIONS: tuple[str, ...] = (
    "-target",
    "spirv",
    "-fvk-use-scalar-layout",
    _MATRICES,
    "-O2",
)
_OPTIONS += ("-default-image-format-unknown",)


@dataclass(frozen=True, slots=True)
class Text:
    """A snapshot of Slang source. `path` names it in errors, and its folder is searched for imports."""

    source: str
    path: Path | None = None

    @staticmethod
    def of(source: str | Path) -> "Text":
        if isinstance(source, str):
            return Text(source)
        try:
            return Text(source.read_text("utf-8-sig", errors="replace"), source)
        except OSError as error:
            raise FileError(f"cannot read {source}: {error.strerror}") from error


class Module:
    """One compiled entry point."""

    def __init__(self, code: bytes, reflection: str, files: Mapping[str, str]) -> None:
        self.code = code
        self.files = [Path(name) for name in files]
        """The user's other files that it imports."""
        reflected = json.loads(reflection)
        self.group: list[int] = reflected["entryPoints"][0].get("threadGroupSize", [])
        """The size of a compute stage's work groups."""
        self._parameters: dict[str, Any] = {p["name"]: p for p in reflected["parameters"]}
        self.constants: dict[str, int] = self._bound("specializationConstant")
        """Specialisation constant ids by name."""
        self.bindings: dict[str, int] = self._bound("descriptorTableSlot")
        pushed = [self.struct(name) for name in self._bound("pushConstantBuffer")]
        self.arguments = pushed[0] if pushed else Struct({})
        """Its push constants."""
        self.traces = b"TRACES_RAYS" in code
        """Whether it calls the functions of trace.slang, and so needs the BVH."""

    def struct(self, parameter: str) -> Struct:
        """The element type of a global constant or structured buffer."""
        kind = self._parameters[parameter]["type"]
        return Struct(kind.get("resultType") or kind["elementType"])

    def _bound(self, kind: str) -> dict[str, int]:
        bindings = {name: parameter.get("binding", {}) for name, parameter in self._parameters.items()}
        return {name: binding["index"] for name, binding in bindings.items() if binding.get("kind") == kind}


def compile_slang(main: Text, entry: str, modules: Mapping[str, Text] | None = None) -> Module:
    """Compile the `entry` point of `main`, which can import the library and `modules` by name.

    Raises `ShaderError`, with the file and line.
    """
    texts = {"main": main, **(modules or {})}
    described = [(name, text.source, str(text.path)) for name, text in texts.items()]
    key = xxh3_128_hexdigest(msgspec.msgpack.encode([_toolchain(), entry, described]))
    if stored := disk_cache.read(f"spirv/{key}"):
        code, reflection, files = msgspec.msgpack.decode(stored)
        if all(_digest(name) == digest for name, digest in files.items()):
            return Module(code, reflection, files)
    code, reflection, files = _compile(texts, entry)
    disk_cache.write(f"spirv/{key}", msgspec.msgpack.encode([code, reflection, files]))
    return Module(code, reflection, files)


@functools.cache
def stage(name: str, entry: str = "main", multisampled: bool = False) -> Module:
    """An entry point of `slang/stages/<name>.slang` that needs no generated code."""
    return compile_slang(Text(stage_source(name, multisampled)), entry)


def stage_source(name: str, multisampled: bool) -> str:
    return "#define MULTISAMPLED\n" * multisampled + f'#include "stages/{name}.slang"\n'


@functools.cache
def library_struct(name: str) -> Struct:
    """The layout of a struct that `slang/stages/layouts.slang` lists."""
    return stage("layouts").struct(f"layout{name}")


def _compile(texts: Mapping[str, Text], entry: str) -> tuple[bytes, str, dict[str, str]]:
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
            answer = _worker.ask([str(scratch / "main.slang"), "-entry", entry, *search, *_OPTIONS])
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
    files = {str(path): _digest(str(path)) for path in read if not any(map(path.is_relative_to, ours))}
    return spirv.without_source_language(bytes.fromhex(answer["code"])), answer["reflection"], files


@functools.cache
def _precompiled() -> Path:
    """A folder with the library as binary modules, which load five times faster than its source parses."""
    folder = Path(mkdtemp(prefix="deltaview-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "deltaview").mkdir()
    sources = {f"deltaview/{path.stem}": path for path in LIBRARY.glob("deltaview/*.slang")}
    sources["deltaview"] = LIBRARY / "deltaview.slang"
    imports = {
        name: [found.replace(".", "/") for found in _IMPORT.findall(path.read_text("utf-8"))]
        for name, path in sources.items()
    }
    for name in TopologicalSorter(imports).static_order():  # one that fails is parsed, and reported, later
        target, search = folder / f"{name}.slang-module", ("-I", str(folder), "-I", str(LIBRARY))
        if module := _worker.ask([str(sources[name]), *search, _MATRICES, "-o", str(target)]).get("module"):
            target.write_bytes(bytes.fromhex(module))
    return folder


def _digest(name: str) -> str:
    try:
        return xxh3_128_hexdigest(Path(name).read_bytes())
    except OSError:
        return ""


@functools.cache
def compiler_library() -> Path:
    spec = find_spec("slangpy")  # located, never imported: that takes seconds and loads a second runtime
    folders = spec.submodule_search_locations if spec else None
    found = sorted(path for folder in folders or () for path in Path(folder).glob("*slang-compiler*"))
    if not found:
        raise ShaderError("the Slang compiler is missing: install the slangpy package")
    return found[0]


@functools.cache
def _toolchain() -> str:
    sources = [path.read_bytes() for folder in (LIBRARY, KERNELS) for path in sorted(folder.rglob("*.slang"))]
    compiler = compiler_library()
    return xxh3_128_hexdigest(
        msgspec.msgpack.encode([compiler.name, compiler.stat().st_size, _OPTIONS, sources])
    )


class _Worker:
    """The compiler process: started on demand, and again after a crash, an interruption or a fork."""

    _process: "subprocess.Popen[str] | None"

    def __init__(self) -> None:
        self._forget()
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def ask(self, arguments: list[str]) -> dict[str, Any]:
        with self._lock:
            if self._process is None:
                command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
                self._process = subprocess.Popen(
                    [*command, str(compiler_library())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,  # Ctrl-C is for the program, which then stops the worker
                )
            line = ""
            try:
                with suppress(BrokenPipeError):
                    print(json.dumps(arguments), file=self._process.stdin, flush=True)
                line = self._process.stdout.readline() if self._process.stdout else ""
            finally:
                if not line:
                    self._stop()
            answer: dict[str, Any] = json.loads(line or '{"error": "the Slang compiler crashed on it"}')
            return answer

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._process = None


_worker = _Worker()
