"""Packing the add-on into a zip that Blender installs as an extension."""

import json
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from deltaview.files import PathLike, replacing
from deltaview.tools.host.project import standard_manifest

_EXTENSION = """\
schema_version = "1.0.0"
id = "deltaview"
version = "0.1.0"
name = "deltaview"
tagline = "Render through the deltaview host"
maintainer = "The deltaview project"
type = "add-on"
tags = ["Render"]
blender_version_min = "4.2.0"
license = ["SPDX:MIT"]

[permissions]
files = "Exchange scenes and frames with the host process"
"""


def write_archive(path: PathLike) -> None:
    """The zip is this folder and the client's part of `host`, laid out as they are here."""
    tools = Path(__file__).parents[1]
    shipped = [file for file in tools.glob("blender/*.py") if file.name != "archive.py"]
    shipped += [tools / "host" / name for name in ("client.py", "connection.py", "wire.py")]
    with (
        replacing(path) as temporary,
        ZipFile(temporary, "w", ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for file in sorted(shipped):
            archive.write(file, file.relative_to(tools))
        archive.writestr("__init__.py", "from .blender.addon import register, unregister\n")
        archive.writestr("host/__init__.py", "")
        archive.writestr("blender_manifest.toml", _EXTENSION)
        archive.writestr("manifest.json", json.dumps(standard_manifest()))
        archive.writestr("python.txt", sys.executable)
