"""STL, binary and text. Corners are welded, so that a part can be edited, and facets are shaded flat."""

import re

import numpy as np

from deltaview.core.formats.common.normals import shade_flat
from deltaview.core.formats.common.reading import Bytes, DamagedError, Reading
from deltaview.core.formats.common.text import TextBlock, scanned, text_start
from deltaview.core.formats.common.welding import welded
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array
from deltaview.geometry.mesh import Mesh

SUFFIXES = (".stl",)

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_TEXT = re.compile(rb"(?is)(\xef\xbb\xbf)?\s*solid([^\0]*\Z|.{0,80}\sfacet\s+normal)|\xff\xfes\0o\0")


def read(reading: Reading) -> Scene:
    data, scene = reading.contents(), Scene(up="z")
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    size = _HEADER + count * _FACET.itemsize
    if size != len(data) and _TEXT.match(data[: 4 * _HEADER]):  # binary headers, too, may begin with "solid"
        solids = _text_solids(reading, data)
    elif size > len(data):
        raise DamagedError(f"it is truncated: {count:,} facets take {size:,} bytes, but it has {len(data):,}")
    else:
        if len(data) - size >= _FACET.itemsize:
            reading.warn(f"the {len(data) - size:,} bytes after its {count:,} facets are ignored")
        facets = np.frombuffer(data, _FACET, count, _HEADER)
        solids = [("", facets["corners"])]
    for name, corners in solids:
        positions, vertices = welded(corners)
        mesh = Mesh(positions, vertices.reshape(-1, 3))
        shade_flat(mesh)  # the file's own normals are often zero or stale
        scene.add(mesh, name=name or reading.path.stem)
    return scene


def _text_solids(reading: Reading, data: Bytes) -> list[tuple[str, Array]]:
    blocks = list(scanned(reading, data, text_start(data), _scan))
    keywords, corners = (np.concatenate([block[part] for block in blocks]) for part in (0, 1))
    if keywords[-1] != b"ends":
        raise DamagedError("it is truncated: it does not end with 'endsolid'")
    before = np.cumsum(keywords == b"vert")
    marks = before[np.isin(keywords, (b"endl", b"soli", b"ends"))]
    if not np.isin(np.diff(marks, prepend=0), (0, 3)).all():
        raise DamagedError("a facet does not have 3 vertices")
    names = [name for block in blocks for name in block[2]]
    return list(zip(names, np.split(corners, before[keywords == b"soli"][1:]), strict=False))


def _scan(lines: TextBlock) -> tuple[Array, Array, list[str]]:
    keywords = lines.keywords()
    vertices = keywords == b"vert"
    table = lines.table(vertices, skip=1)
    for line in np.flatnonzero(vertices)[table.counts != 3][:1]:
        raise lines.fault(line, "a vertex needs 3 numbers")
    names = [lines.words(line)[1] for line in np.flatnonzero(keywords == b"soli").tolist()]
    return keywords, lines.numbers(table).reshape(-1, 3), names
