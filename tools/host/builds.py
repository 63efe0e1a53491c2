"""Loading a manifest's passes. A build is checked and compiled before it takes the place of the last."""

import sys
import traceback
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from deltaview.errors import Error, FileError, ShaderError
from deltaview.files import replacing
from deltaview.shaders import disk_cache
from deltaview.tools.host import documents, standard, wire
from deltaview.tools.host.documents import ProtocolError, require
from deltaview.tools.host.manifest import Manifest, PassEntry, build_id
from deltaview.tools.host.passes import ProjectPass
from deltaview.tools.host.wiring import check_alone

MAX_SOURCE_BYTES = 64 << 20
_packages = count()


class ProjectError(Error):
    """A project's Python raised; the message has its file and line."""


class ProjectSnapshot:
    """A copy of a project's sources, imported as a package, so that later edits cannot reach a running build.

    It lies in the cache under its content's digest: what an export has compiled is then ready for the host.
    """

    def __init__(self, root: Path, sources: Mapping[str, bytes], entry: str) -> None:
        folder = disk_cache.folder().resolve() / "projects" / build_id({}, sources)[-32:]
        self.root, self._folder, package = root, str(folder), f"deltaview_project_{next(_packages)}"
        weakref.finalize(self, _unload, package)
        for name, text in sources.items():
            with replacing(folder / name, wire.replace) as temporary:
                temporary.write_bytes(text)
        spec = spec_from_file_location(package, folder / entry, submodule_search_locations=[str(folder)])
        assert spec and spec.loader
        module = sys.modules[package] = module_from_spec(spec)
        self.passes: list[type[ProjectPass]] = []
        try:
            spec.loader.exec_module(module)
            self.passes = _exported(vars(module))
            for cls in self.passes:
                check_alone(cls)
        except (Exception, SystemExit) as error:
            raise self.explained(error) from None

    def explained(self, error: BaseException) -> Exception:
        """The error, naming the user's own files in place of the copies."""
        folder = self._folder
        lines = [
            line for line in traceback.extract_tb(error.__traceback__) if line.filename.startswith(folder)
        ]
        if isinstance(error, SyntaxError):
            message = f"{error.filename}:{error.lineno}: {error.msg}"
        elif lines and not isinstance(error, ShaderError):
            message = f"{lines[-1].filename}:{lines[-1].lineno}: {type(error).__name__}: {error}"
        elif isinstance(error, Exception) and folder not in str(error):
            return error
        else:
            message = str(error)
        return (ShaderError if isinstance(error, ShaderError) else ProjectError)(
            message.replace(folder, str(self.root))
        )


def _exported(names: Mapping[str, object]) -> list[type[ProjectPass]]:
    """The passes with a GUID, but for those that a subclass with the same GUID replaces."""
    classes = [
        value for value in names.values() if isinstance(value, type) and issubclass(value, ProjectPass)
    ]
    found = [cls for cls in dict.fromkeys(classes) if hasattr(cls, "guid")]
    replaced = {base for cls in found for base in cls.__mro__[1:] if getattr(base, "guid", None) == cls.guid}
    return [cls for cls in found if cls not in replaced]


def _unload(package: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


@dataclass(frozen=True, slots=True, eq=False)
class Build:
    id: str
    entries: Mapping[str, PassEntry] = field(default_factory=dict)
    classes: Mapping[str, type[ProjectPass]] = field(default_factory=dict)
    """Both by GUID, in lower case."""
    snapshot: ProjectSnapshot | None = None


BUILT_IN = Build("builtin")


def read_sources(root: Path, names: list[str]) -> dict[str, bytes]:
    for name in names:
        require(
            not Path(name).anchor and ".." not in Path(name).parts,
            f"the source {name} is outside the project",
        )
    size = sum((root / name).stat().st_size for name in names)
    require(
        size <= MAX_SOURCE_BYTES, f"{root} has {size:,} bytes of sources; the limit is {MAX_SOURCE_BYTES:,}"
    )
    return {name: (root / name).read_bytes() for name in names}


def load_build(path: Path, last: Build | None) -> Build:
    """Returns `last` if the manifest is still its own."""
    text = documents.read_json(path)
    manifest = documents.decode(text, Manifest, path)
    root, entries = manifest.root(path), {entry.pass_guid.lower(): entry for entry in manifest.passes}
    for entry in manifest.passes:
        own = root / (entry.assembly_path or manifest.assembly_path)
        require(
            own.resolve() == (root / manifest.assembly_path).resolve(),
            f"{path}: pass {entry.type_name} has an assemblyPath that is not the manifest's",
        )
    if last is not None and (last.id, last.entries) == (manifest.build_id, entries):
        if last.snapshot:
            last.snapshot.root = root  # the project may have moved, and errors name its files
        return last
    snapshot, classes = None, dict(standard.PASSES)
    if manifest.is_python:
        require(
            manifest.assembly_path in manifest.sources, f"{path}: assemblyPath must be one of the sources"
        )
        sources = read_sources(root, list(manifest.sources))
        if build_id(msgspec.json.decode(text, type=dict[str, Any]), sources) != manifest.build_id:
            raise FileError(f"the buildId of {path} does not match its sources; export the project again")
        snapshot = ProjectSnapshot(root, sources, manifest.assembly_path)
        classes |= {cls.guid.lower(): cls for cls in snapshot.passes}
    for guid, entry in entries.items():
        if guid not in classes:
            reason = "is not in the sources" if snapshot else "is .NET code, which this host cannot run"
            raise ProtocolError(f"{path}: pass {entry.type_name} ({entry.pass_guid}) {reason}")
        for listed, ports in (
            (entry.inputs, classes[guid].input_ports()),
            (entry.outputs, classes[guid].output_ports()),
        ):
            for socket in listed:
                require(
                    any(port.socket.guid == socket.guid for port in ports),
                    f"{path}: this host's pass {entry.type_name} has no socket {socket.name or socket.guid}",
                )
    return Build(manifest.build_id, entries, classes, snapshot)
