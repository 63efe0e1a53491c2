"""Starting a project of passes, and exporting its manifest."""

import json
import math
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from deltaview.core.graph.declarations import Parameter
from deltaview.errors import FileError
from deltaview.files import replacing
from deltaview.tools.host import documents, standard, wire
from deltaview.tools.host.builds import ProjectSnapshot, read_sources
from deltaview.tools.host.client import GraphBuilder
from deltaview.tools.host.manifest import MARKER, Manifest, build_id
from deltaview.tools.host.passes import ProjectPass

ENTRY = "passes.py"
MANIFEST = Path("Generated/pass-manifest.json")
_TEMPLATE = Path(__file__).with_name("template")


def scaffold(root: Path) -> None:
    """Make a project in a folder that is new or empty, and export it."""
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise FileError(f"{root} is in use: a new project needs a new or empty folder")
    vignette = str(uuid.uuid4())
    files = {
        ENTRY: (_TEMPLATE / "passes.py.txt").read_text("utf-8").replace("NEW-GUID", vignette),
        "vignette.slang": (_TEMPLATE / "vignette.slang").read_text("utf-8"),
        "minimal_raster.slang": (standard.SOURCES / "minimal_raster.slang").read_text("utf-8"),
        str(MARKER): '{"schemaVersion": 1}\n',
    }
    for name, text in files.items():
        _write(root / name, text)
    entry = next(entry for entry in export(root)["passes"] if entry["passGuid"] == vignette)
    source, result = (entry[side][0]["socketGuid"] for side in ("inputs", "outputs"))
    graph = GraphBuilder()
    drawn = graph.add_raster("Material", ViewMode=2)
    graph.add(
        "Vignette",
        "pass",
        {source: drawn},
        passGuid=vignette,
        typeName="Vignette",
        parameters={"strength": 0.6},
    )
    _write(root / "graph.json", json.dumps(graph.finish(("Vignette", result)), indent=2) + "\n")


def export(root: Path) -> dict[str, Any]:
    """Check the project and replace its manifest; on an error, the old one stays."""
    root = root.absolute()
    if not (root / ENTRY).is_file():
        raise FileError(f"{root} has no {ENTRY}; `deltaview project new FOLDER` starts a project")
    try:
        sources = read_sources(
            root, sorted(path.relative_to(root).as_posix() for path in _source_files(root))
        )
    except OSError as error:
        raise FileError(f"cannot read {error.filename}: {error.strerror}") from error
    snapshot = ProjectSnapshot(root, sources, ENTRY)
    replaced = {cls.guid.lower() for cls in snapshot.passes}
    classes = snapshot.passes + [cls for guid, cls in standard.PASSES.items() if guid not in replaced]
    manifest = _manifest(classes, {"assemblyPath": ENTRY, "sources": list(sources)}, sources)
    text = json.dumps(manifest, indent=2) + "\n"
    documents.decode(text.encode(), Manifest, root / ENTRY)
    _write(root / MANIFEST, text)
    return manifest


def standard_manifest() -> dict[str, Any]:
    """A manifest of the host's own passes, which needs no project."""
    return _manifest(standard.PASSES.values(), {"assemblyPath": "deltaview"}, {})


def _source_files(folder: Path) -> Iterable[Path]:
    """Hidden folders, links to folders and virtual environments are passed over."""
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink() and not (path / "pyvenv.cfg").exists():
            yield from _source_files(path)
        elif path.suffix in (".py", ".slang"):
            yield path


def _manifest(
    classes: Iterable[type[ProjectPass]], keys: dict[str, Any], sources: dict[str, bytes]
) -> dict[str, Any]:
    passes = [
        {
            "passGuid": cls.guid,
            "typeName": cls.type_name,
            "displayName": cls.__name__,
            "inputs": [msgspec.to_builtins(port.socket) for port in cls.input_ports()],
            "outputs": [msgspec.to_builtins(port.socket) for port in cls.output_ports()],
            "parameters": [_parameter(cls, name, parameter) for name, parameter in cls.parameters.items()],
        }
        for cls in classes
    ]
    manifest = {"schemaVersion": 1, "buildId": "", **keys, "passes": passes}
    return manifest | {"buildId": build_id(manifest, sources)}


def _parameter(cls: type[ProjectPass], name: str, parameter: Parameter[Any]) -> dict[str, Any]:
    default, limits = parameter.default, {"min": parameter.minimum, "max": parameter.maximum}
    return {
        "parameterGuid": cls.derived_guid(name),
        "name": name,
        "type": f"float{len(default)}" if isinstance(default, tuple) else type(default).__name__,
        "defaultValue": default,
        **{key: limit for key, limit in limits.items() if math.isfinite(limit)},
    }


def _write(path: Path, text: str) -> None:
    with replacing(path, wire.replace) as temporary:
        temporary.write_text(text, "utf-8")
