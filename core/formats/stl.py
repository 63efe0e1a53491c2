"""STL, binary and text. Corners are welded, so that a part can be edited, and facets are shaded flat."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, polygons
from deltaview.core.formats.common.axes import noted_scene
from deltaview.core.formats.common.back_to_back import separate_sides
from deltaview.core.formats.common.colors import bit_fields
from deltaview.core.formats.common.flattening import tinted, world_meshes
from deltaview.core.formats.common.normals import flat_normals, shade_flat
from deltaview.core.formats.common.reading import Bytes, DamagedError, Reading
from deltaview.core.formats.common.repair import sound_mesh
from deltaview.core.formats.common.text import TextBlock, scanned, text_start
from deltaview.core.formats.common.welding import welded
from deltaview.core.formats.common.writing import Writing
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array, copy_into
from deltaview.geometry.checks import origin_of
from deltaview.geometry.mesh import Mesh
from deltaview.geometry.stream import per_face

SUFFIXES = WRITES = (".stl",)

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_TOP_BIT = 1 << 15
_MAGICS, _MESHLAB_GREY = re.compile(rb"(?s)COLOR=(...)"), b"\x7f\x7f\x7f"
_TEXT = re.compile(rb"(?is)(\xef\xbb\xbf)?\s*solid([^\0]*\Z|.{0,80}\sfacet\s+normal)|\xff\xfes\0o\0")


def read(reading: Reading) -> Scene:
    data = reading.contents()
    scene, colors = noted_scene(data) or Scene(up="z"), None
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    size = _HEADER + count * _FACET.itemsize
    solids: list[tuple[str, Array, Array | None]]
    if size != len(data) and _TEXT.match(data[: 4 * _HEADER]):  # binary headers, too, may begin with "solid"
        solids = list(_text_solids(reading, data))
    elif size > len(data):
        raise DamagedError(f"it is truncated: {count:,} facets take {size:,} bytes, but it has {len(data):,}")
    else:
        if not count and not (len(data) - size) % _FACET.itemsize:  # a stream's writer cannot go back to it
            count = (len(data) - size) // _FACET.itemsize
        elif len(data) - size >= _FACET.itemsize:
            reading.warn(f"the {len(data) - size:,} bytes after its {count:,} facets are ignored")
        facets = np.frombuffer(data, _FACET, count, _HEADER)
        solids, colors = [("", facets["corners"], None)], _colors(data[: _HEADER - 4], facets["attribute"])
    for name, corners, sizes in solids:
        positions, vertices = welded(corners)
        faces = vertices.reshape(-1, 3) if sizes is None else polygons(sizes, vertices)
        mesh = sound_mesh(
            reading.warn, positions, faces, {} if colors is None else {"color": per_face(colors)}
        )
        shade_flat(mesh)  # the file's own normals are often zero or stale
        scene.add(mesh, name=name or reading.path.stem)
    separate_sides(scene)
    return scene


def write(writing: Writing) -> None:
    """Binary, with VisCAM's colours."""
    with writing.create(writing.path.name) as file:
        solids = [_facets(writing, tinted(writing, mesh)) for mesh in world_meshes(writing)]
        header = (writing.up_note or "deltaview").encode().ljust(_HEADER - 4)
        file.writelines(
            [header, sum(map(len, solids)).to_bytes(4, "little"), *(each.data for each in solids)]
        )


def _facets(writing: Writing, arrays: GeometryArrays) -> Array:
    if not len(arrays.sizes):
        if len(arrays.positions):
            writing.leave_out("points and lines")
        return np.zeros(0, _FACET)
    for name in arrays.streams:
        if name != "color" and not (name == "normal" and arrays.flat):
            writing.leave_out("smooth normals" if name == "normal" else f"the stream {name!r}")
    if origin_of(arrays.positions) is not None:
        writing.leave_out("the digits of far coordinates that 32 bits cannot hold")
    triangles = Mesh(arrays.positions, polygons(arrays.sizes, arrays.corners)).triangulated().triangles.array
    facets = np.zeros(len(triangles), _FACET)
    facets["corners"] = arrays.positions.take(triangles, axis=0)
    facets["normal"] = flat_normals(Mesh(arrays.positions, triangles))
    if "color" in arrays.streams:
        corners = arrays.per_corner("color")
        colors = np.add.reduceat(corners, np.cumsum(arrays.sizes) - arrays.sizes) / arrays.sizes[:, None]
        if (colors[:, 3:] < 1).any() or not np.allclose(
            colors.repeat(arrays.sizes, axis=0), corners, atol=1 / 62
        ):
            writing.leave_out("alpha, and colours that vary within a face")
        words = np.rint(31 * colors[:, :3]).astype(int) @ (1 << 10, 1 << 5, 1) | _TOP_BIT
        facets["attribute"] = words.repeat(arrays.sizes - 2)
    return facets


def _colors(header: bytes, attributes: Array) -> Array | None:
    """Five bits a channel in each facet's attribute, by one of two conventions.

    VisCAM and SolidView have blue in the low bits, and set the top bit of a facet that has a colour. Magics
    has red there, and sets the top bit of a facet that takes the `COLOR=` of the header.
    """
    words = np.empty(len(attributes), np.uint16)
    copy_into(words, attributes)
    if not (default := _MAGICS.search(header)):
        if words.max(initial=0) < _TOP_BIT:
            return None
        return np.where(words[:, None] >= _TOP_BIT, bit_fields(words, (10, 5, 0), (5, 5, 5)), 1)
    own = words < _TOP_BIT if words.any() else np.zeros(len(words), bool)  # all 0 was never filled in
    if default[1] == _MESHLAB_GREY and words.any():  # MeshLab sets the top bit of every facet
        own[:] = True
    return np.where(
        own[:, None], bit_fields(words, (0, 5, 10), (5, 5, 5)), np.frombuffer(default[1], np.uint8) / 255
    )


def _text_solids(reading: Reading, data: Bytes) -> Iterator[tuple[str, Array, Array]]:
    """The name, the corners and the sizes of the facets of each. A few programs write polygons."""
    blocks = list(scanned(reading, data, text_start(data), _scan))
    keywords, corners = (np.concatenate([block[part] for block in blocks]) for part in (0, 1))
    if keywords[-1] != b"ends":
        raise DamagedError("it is truncated: it does not end with 'endsolid'")
    before = np.cumsum(keywords == b"vert")
    stops = np.unique(before[np.isin(keywords, (b"endl", b"soli", b"ends"))])
    limits = [0, *before[keywords == b"soli"][1:], len(corners)]
    names = [name for block in blocks for name in block[2]]
    for name, (start, stop) in zip(names, pairwise(limits), strict=False):
        ends = stops[slice(*stops.searchsorted([start, stop], "right"))]
        yield name, corners[start:stop], np.diff(ends, prepend=start)


def _scan(lines: TextBlock) -> tuple[Array, Array, list[str]]:
    keywords = lines.keywords()
    keywords[keywords == b"end"] = b"ends"  # "end solid"
    vertices = keywords == b"vert"
    table = lines.table(vertices, skip=1)
    for line in np.flatnonzero(vertices)[table.counts != 3][:1]:
        raise lines.fault(line, "a vertex needs 3 numbers")
    names = [lines.words(line)[1] for line in np.flatnonzero(keywords == b"soli").tolist()]
    return keywords, lines.numbers(table).reshape(-1, 3), names
