"""OBJ statements as objects. Polygons stay polygons, and what shares vertices stays one mesh.

Each `o` is a mesh, and so is each `g` where groups share no vertex. Where a mesh has several groups or
materials, each is a child that draws a subset of its faces.
"""

import binascii
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from deltaview.core.formats.common.arrays import polygons, polylines
from deltaview.core.formats.common.axes import noted_scene
from deltaview.core.formats.common.back_to_back import separate_sides
from deltaview.core.formats.common.colors import unit_colors
from deltaview.core.formats.common.normals import group_normals, shade_groups
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.repair import drawable_faces, finite_positions, sound_mesh, sound_streams
from deltaview.core.formats.common.streams import flipped
from deltaview.core.formats.obj.mtl import MaterialLibrary
from deltaview.core.formats.obj.statements import ELEMENTS, FREE_FORM, Statements
from deltaview.core.scene.scene import Scene
from deltaview.geometry.arrays import Array, is_finite
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Lines, Points
from deltaview.geometry.rows import grouped, runs
from deltaview.geometry.stream import per_corner


class StatementValues(NamedTuple):
    """The distinct values of one kind of statement, and which of them holds for each element."""

    names: list[str]
    codes: Array


def read(reading: Reading) -> Scene:
    scene = _ObjSceneBuilder(reading, Statements.of(reading)).scene
    separate_sides(scene)
    return scene


class _ObjSceneBuilder:
    def __init__(self, reading: Reading, statements: Statements) -> None:
        self.scene = noted_scene(reading.contents()) or Scene()
        self._reading, self._statements = reading, statements
        vertices, uvs, normals = (statements.rows[pool] for pool in (b"v", b"vt", b"vn"))
        if any(map(self._values, FREE_FORM)):
            reading.warn("its free-form curves and surfaces are left out; export them as polygons")
        for keyword in filter(self._values, ("call", "usemap")):
            reading.warn(f"the files that its '{keyword}' statements bring in are left out")
        if not len(vertices.counts):
            raise DamagedError("it has no vertices")
        self._positions = vertices.columns(0, 3, 0)
        self._finite = is_finite(self._positions)
        self._colors = _colors(reading, statements)
        self._uvs = flipped(uvs.columns(0, 2, 0))
        self._normals = normals.columns(0, 3, 0)
        self._library = MaterialLibrary(reading, self._values("mtllib"), set(self._values("usemtl")))
        for element in ELEMENTS:
            self._add_elements(element)
        if not self.scene.objects:
            normal = self._normals if len(self._normals) == len(self._positions) else None
            cloud = Points(
                self._positions, **sound_streams(reading.warn, {"color": self._colors, "normal": normal})
            )
            self.scene.add(cloud, self._library[""].shader_for(cloud), name=reading.path.stem)

    def _values(self, keyword: str) -> list[str]:
        return [value for _, key, value in self._statements.settings if key == keyword]

    def _setting(self, keyword: str, lines: Array) -> StatementValues:
        starts = [line for line, key, _ in self._statements.settings if key == keyword]
        numbers = {"": 0}
        codes = [0, *(numbers.setdefault(value, len(numbers)) for value in self._values(keyword))]
        lengths = np.diff(np.searchsorted(lines, starts), prepend=0, append=len(lines))
        return StatementValues(
            list(numbers), np.array(codes, np.min_scalar_type(len(numbers))).repeat(lengths)
        )

    def _add_elements(self, element: bytes) -> None:
        sizes, corners = self._statements.rows[element]
        if not len(sizes):
            return
        lines = self._statements.lines(element)
        whole = sizes >= 3 - ELEMENTS.index(element)
        if not whole.all():
            self._reading.warn(f"{np.sum(~whole)} '{element.decode()}' statements have too few vertices")
            lines, sizes, corners = lines[whole], sizes[whole], corners[:, whole.repeat(sizes)]
        if element == b"f" and not self._finite:
            whole = drawable_faces(self._reading.warn, self._positions, sizes, corners[0])
            lines, sizes, corners = lines[whole], sizes[whole], corners[:, whole.repeat(sizes)]
        if not len(sizes):
            return
        objects, groups, materials, smoothing = (
            self._setting(key, lines) for key in ("o", "g", "usemtl", "s")
        )
        smooth = np.array([name.lower() not in ("", "0", "off") for name in smoothing.names])
        smoothing_groups = (np.cumsum(smooth) * smooth).astype(smoothing.codes.dtype)[smoothing.codes]
        parts = _paired(objects.codes, groups)
        apart = len(groups.names) > 1 and _share_no_vertex(parts.repeat(sizes), corners[0])
        owners = parts if apart else objects.codes
        if element != b"f":  # only faces can be drawn as subsets
            owners = _paired(parts, materials)
        meshes = list(_split(owners))
        stops = np.cumsum(sizes if len(meshes) > 1 else sizes[:0])
        for rows in self._reading.track(meshes):
            own = (
                corners
                if isinstance(rows, slice)
                else corners[:, runs(stops[rows] - sizes[rows], stops[rows])]
            )
            geometry = self._geometry(
                element, sizes[rows], own, smoothing_groups[rows], isinstance(rows, slice)
            )
            self._add(
                geometry,
                *(StatementValues(names, codes[rows]) for names, codes in (objects, groups, materials)),
            )

    def _add(
        self,
        geometry: Geometry,
        objects: StatementValues,
        groups: StatementValues,
        materials: StatementValues,
    ) -> None:
        name, group = objects.names[objects.codes[0]], groups.names[groups.codes[0]]
        several = groups.codes.min() != groups.codes.max()
        name = name or ("" if several else group) or self._reading.path.stem
        subsets = list(_split(_paired(groups.codes, materials)))
        parent = self.scene.add(name=name) if len(subsets) > 1 else None
        for rows in subsets:
            group, material = groups.names[groups.codes[rows][0]], materials.names[materials.codes[rows][0]]
            self.scene.add(
                geometry,
                self._library[material].shader_for(geometry),
                name=(group if several else f"{name}.{material}") if parent else name,
                parent=parent,
                faces=parent and rows,
            )

    def _geometry(
        self, element: bytes, sizes: Array, corners: Array, smoothing: Array, alone: bool
    ) -> Geometry:
        """A file's only mesh keeps the file's numbering; others hold just the vertices that they use."""
        kept: Any = slice(None)
        vertices = corners[0]
        if element == b"p":
            kept = vertices
        elif not alone:
            kept, vertices = np.unique(vertices, return_inverse=True)
        positions = self._positions[kept]
        streams: dict[str, Any] = {"color": None if self._colors is None else self._colors[kept]}
        if element == b"p":
            return Points(positions, **sound_streams(self._reading.warn, streams))
        if element == b"l":
            return Lines(positions, polylines(sizes, vertices), **sound_streams(self._reading.warn, streams))
        for name, pool, indices in zip(
            ("uv", "normal"), (self._uvs, self._normals), corners[1:], strict=False
        ):
            if len(pool) == len(self._positions) and np.array_equal(indices, corners[0]):
                streams[name] = pool[kept]
            elif indices.max() >= 0:
                streams[name] = per_corner(np.where(indices[:, None] < 0, 0, pool.take(indices, axis=0)))
        positions = positions if self._finite else finite_positions(positions)
        mesh = sound_mesh(self._reading.warn, positions, polygons(sizes, vertices), streams)
        if "normal" in mesh and mesh.domain("normal") == "corner" and corners[2].min() < 0:
            derived = group_normals(mesh, smoothing)
            mesh["normal"] = per_corner(np.where(corners[2, :, None] < 0, derived, mesh["normal"]))
        elif "normal" not in mesh:
            shade_groups(mesh, smoothing)
        return mesh


def _colors(reading: Reading, statements: Statements) -> Array | None:
    """From r, g, b and perhaps a after each position, or from `vc` statements or `#MRGB` comments."""
    vertices, listed = statements.rows[b"v"], statements.rows[b"vc"]
    if (widest := vertices.counts.max()) >= 6:
        rgb = vertices.columns(3, 3, -1)
        rgb = rgb if vertices.counts.min() >= 6 else np.where(vertices.counts[:, None] >= 6, rgb, -1)
        if widest == 6:
            return unit_colors(rgb)
        alpha = vertices.columns(6, 1, np.nan)[:, 0]
        return unit_colors(rgb, np.nan_to_num(alpha, nan=255 if (alpha > 2).any() else 1))
    if len(listed.counts):
        rgb = listed.columns(0, 3, 0)
    elif statements.polypaint:
        digits = re.sub(rb"[^0-9a-fA-F]", b"", b"".join(statements.polypaint))
        rgb = np.frombuffer(binascii.a2b_hex(digits[: len(digits) // 8 * 8]), np.uint8).reshape(-1, 4)[:, 1:]
    else:
        return None
    if len(rgb) != len(vertices.counts):
        reading.warn(
            f"its {len(rgb):,} vertex colours are left out: it has {len(vertices.counts):,} vertices"
        )
        return None
    return unit_colors(rgb)


def _paired(codes: Array, setting: StatementValues) -> Array:
    """A code for each combination."""
    count = len(setting.names)
    return codes if count == 1 else codes.astype(np.int64) * count + setting.codes


def _split(codes: Array) -> Iterator[Array | slice]:
    """The rows that have each code."""
    if codes.min() == codes.max():
        yield slice(None)
    else:
        yield from (rows for _, rows in grouped(codes))


def _share_no_vertex(corner_parts: Array, vertices: Array) -> bool:
    owner = np.zeros(vertices.max() + 1, corner_parts.dtype)
    owner[vertices] = corner_parts
    return np.array_equal(owner[vertices], corner_parts)
