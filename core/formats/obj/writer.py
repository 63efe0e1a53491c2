"""Writing OBJ, with an MTL and its images for a scene."""

from typing import IO

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray
from deltaview.core.formats.common.flattening import Piece, WorldMesh, world_meshes
from deltaview.core.formats.common.repair import finite_rows
from deltaview.core.formats.common.streams import flipped
from deltaview.core.formats.common.welding import welded
from deltaview.core.formats.common.writing import Writing
from deltaview.core.formats.obj.mtl_writer import write_library
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import Domain
from deltaview.shaders.shader import Shader

_BLOCK = 1 << 15


def write(writing: Writing) -> None:
    meshes = list(world_meshes(writing))
    with writing.create(writing.path.name) as file:
        writer, library = _ObjWriter(writing, file, len(meshes) == 1), f"{writing.path.stem}.mtl"
        if writing.styled:
            file.write(f"# {writing.up_note or 'deltaview'}\nmtllib {library}\n".encode())
        for mesh in meshes:
            writer.add(mesh)
    if writing.styled:
        write_library(writing, library, writer.materials)


class _ObjWriter:
    def __init__(self, writing: Writing, file: IO[bytes], alone: bool) -> None:
        self.materials: dict[Shader | None, str] = {}
        self._writing, self._file, self._alone = writing, file, alone
        self._written = {"v": 0, "vt": 0, "vn": 0}
        self._names: set[str] = set()

    def add(self, mesh: WorldMesh) -> None:
        shape, (first, *others) = self._without_gaps(mesh.arrays), mesh.pieces
        streams, rows = dict(shape.streams), shape.positions
        self._file.write(f"o {self._name(first.obj.parent or first.obj if others else first.obj)}\n".encode())
        formats = ["%.9g" if rows.dtype == np.float32 else "%r"] * 3
        if "color" in streams and streams["color"].domain is Domain.VERTEX:
            rows = np.hstack([rows, streams.pop("color").array])
        vertices = self._pool("v", rows, formats + ["%.9g"] * (rows.shape[1] - 3))
        if len(shape.sizes):
            self._file.write(b"s off\n" if shape.flat else b"s 1\n")
            uvs, normals = streams.pop("uv", None), streams.pop("normal", None)
            corners = [
                shape.corners + vertices,
                self._corner_pool("vt", shape, uvs and StreamArray(flipped(uvs.array), uvs.domain)),
                self._corner_pool("vn", shape, None if shape.flat else normals),
            ]
            self._faces(mesh.pieces, shape.sizes, corners)
        elif len(shape.segments):
            self._use_material(first)
            self._lines("l %d %d\n", shape.segments + vertices)
        elif not self._alone or (self._writing.styled and "normal" not in streams):
            self._use_material(first)
            self._lines("p %d\n", np.arange(len(rows))[:, None] + vertices)
        elif "normal" in streams:  # vertices alone are a point cloud
            self._pool("vn", streams.pop("normal").array, ["%.9g"] * 3)
            if first.shader:
                self._writing.keep(first.shader, ())
        for name in streams:
            self._writing.leave_out(f"the stream {name!r}")

    def _without_gaps(self, arrays: GeometryArrays) -> GeometryArrays:
        """Few programs read NaN in an OBJ."""
        if (sound := finite_rows(arrays.positions)).all():
            return arrays
        self._writing.leave_out("points that are not finite")
        streams = {
            name: values._replace(array=values.array[sound]) for name, values in arrays.streams.items()
        }
        segments = (np.cumsum(sound) - 1)[arrays.segments[sound[arrays.segments].all(axis=1)]]
        return GeometryArrays(arrays.positions[sound], streams, segments=segments)

    def _name(self, obj: Object) -> str:
        """On one line, and not used before: objects of one name would load as one."""
        name = " ".join((obj.name or f"object {obj.id}").split())
        name = f"{name} {obj.id}" if name in self._names else name
        self._names.add(name)
        return name

    def _pool(self, keyword: str, rows: Array, formats: list[str]) -> int:
        """Write rows, and return the number of the first."""
        self._lines(f"{keyword} {' '.join(formats)}\n", rows)
        self._written[keyword] += len(rows)
        return self._written[keyword] - len(rows) + 1

    def _corner_pool(self, keyword: str, shape: GeometryArrays, values: StreamArray | None) -> Array | None:
        if values is None:
            return None
        rows, indices = values.array, shape.corners
        if values.domain is not Domain.VERTEX:
            rows, indices = welded(rows)
            indices = indices.repeat(shape.sizes) if values.domain is Domain.FACE else indices
        return indices + self._pool(keyword, rows, ["%r" if keyword == "vt" else "%.9g"] * rows.shape[1])

    def _faces(self, pieces: list[Piece], sizes: Array, corners: list[Array | None]) -> None:
        stops = np.cumsum(sizes)
        corner = " " + "/".join("" if column is None else "%d" for column in corners).rstrip("/")
        table = np.stack([column for column in corners if column is not None], axis=1)
        templates = {size: f"f{corner * size}\n" for size in np.unique(sizes).tolist()}
        for piece in pieces:
            self._use_material(piece)
            faces = piece.faces
            for start in range(0, len(faces), _BLOCK):
                counts, ends = (column[faces[start : start + _BLOCK]] for column in (sizes, stops))
                template = "".join(map(templates.__getitem__, counts.tolist()))
                numbers = table[runs(ends - counts, ends)].ravel().tolist()
                self._file.write((template % tuple(numbers)).encode())

    def _use_material(self, piece: Piece) -> None:
        if self._writing.styled:
            name = self.materials.setdefault(piece.shader, f"material{len(self.materials)}")
            self._file.write(f"usemtl {name}\n".encode())

    def _lines(self, template: str, rows: Array) -> None:
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            self._file.write((template * len(block) % tuple(block.ravel().tolist())).encode())
