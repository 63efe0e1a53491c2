"""Meshes, points, curves and simple prims, with their primvars, as snapshots."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pxr import UsdGeom

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray, polylines
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.repair import is_blank, repaired
from deltaview.core.formats.common.streams import flipped, srgb_rows, stream_name, stream_values
from deltaview.core.formats.usd import curves
from deltaview.core.formats.usd.snapshots import GprimSnapshot
from deltaview.core.formats.usd.solids import SOLIDS, solid
from deltaview.geometry.arrays import Array, as_indices
from deltaview.geometry.edge_keys import pair_keys
from deltaview.geometry.faces import Faces
from deltaview.geometry.stream import Domain

KINDS = ("Mesh", "Points", "BasisCurves", *SOLIDS)

_DOMAINS = {"uniform": Domain.FACE, "faceVarying": Domain.CORNER}
_FACELESS = ("Points", "PointInstancer")
"""Here `uniform` has one value in all, and `faceVarying` one for each point."""
_SCHEMES = {"catmullClark": "catmull-clark", "loop": "loop"}
_USUAL_UVS = ("st", "st0", "st_0", "UVMap", "uv")


class PrimvarBindings(NamedTuple):
    """The primvars that a gprim's materials read. No `uvs` means the usual one."""

    color: str | None = "displayColor"
    opacity: str | None = "displayOpacity"
    uvs: tuple[str, ...] = ()
    textured: bool = False

    def joined(self, other: "PrimvarBindings") -> "PrimvarBindings | None":
        """Those of one geometry that serves both, if there is one."""
        uvs = max(self.uvs, other.uvs, key=len)
        usual = [each.textured and not each.uvs for each in (self, other)]
        if (
            self[:2] != other[:2]
            or (uvs and any(usual))
            or any(b.uvs != uvs[: len(b.uvs)] for b in (self, other))
        ):
            return None
        return self._replace(uvs=uvs, textured=self.textured or other.textured)


def describe(reading: Reading, prim: Any, time: float, bindings: PrimvarBindings) -> GprimSnapshot:
    def warn(message: str) -> None:
        reading.warn(f"{prim.GetPath()}: {message}")

    kind = prim.GetTypeName()
    shape = solid(prim, time) if kind in SOLIDS else GeometryArrays(_points(prim, time), {})
    subdivision = {}
    if kind in ("Points", "BasisCurves") and _has_any(prim, "widths", "primvars:widths"):
        reading.warn("points and curves are sized in pixels, and not by their widths")
    if kind == "Mesh":
        sizes, corners = (array_of(prim, name, time) for name in ("faceVertexCounts", "faceVertexIndices"))
        if sizes.sum() != len(corners) or sizes.min(initial=0) < 0:
            raise DamagedError("its faceVertexCounts do not add up to its indices")
        if len(corners) and not len(shape.positions):
            raise DamagedError("it has faces, but no points")
        corners = as_indices(corners, len(shape.positions), "faceVertexIndices")
        shape = replace(
            shape, sizes=sizes, corners=corners, positions=shape.positions[: None if len(sizes) else 0]
        )
        subdivision = _subdivision(prim, time) if len(sizes) else {}
    elif kind == "BasisCurves":
        return GprimSnapshot(repaired(warn, _curves(reading, prim, time, bindings, shape))[0])
    counts = {
        Domain.VERTEX: len(shape.positions),
        Domain.CORNER: len(shape.corners),
        Domain.FACE: len(shape.sizes),
    }
    primvars = read_primvars(reading, prim, time, bindings, counts)
    varying = {}
    if subdivision:
        primvars.pop("normals", None)
        find = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance
        varying = {
            name: each for name, each in primvars.items() if find(name).GetInterpolation() == "varying"
        }
    shape = replace(shape, streams=shape.streams | as_streams(primvars, bindings, shape))
    if kind == "Mesh" and prim.GetAttribute("orientation").Get() == "leftHanded":
        shape = shape.reversed()
    for stream, name in zip(("uv", "uv1"), bindings.uvs or [""], strict=False):
        if bindings.textured and len(shape.sizes) and stream not in shape.streams:
            if name:
                warn(f"it has no primvar {name}, so its textures are sampled at (0, 0)")
            shape.streams[stream] = StreamArray(flipped(np.zeros((len(shape.positions), 2))), Domain.VERTEX)
    shape, kept = repaired(warn, shape)
    if kept is not None and not len(kept):
        return GprimSnapshot(GeometryArrays(np.empty((0, 3)), {}), kept=kept)
    snapshot = GprimSnapshot(shape, subdivision, kept)
    return (
        _subdivided(reading, prim, snapshot, as_streams(varying, bindings, shape))
        if subdivision
        else snapshot
    )


def _points(prim: Any, time: float) -> Array:
    """Between two samples, they follow the velocities of the first, if it has one for each point."""
    points, velocities = array_of(prim, "points", time, 3), prim.GetAttribute("velocities")
    around = velocities.GetBracketingTimeSamples(time)
    if not (around and around[0] < time < around[1]):
        return points
    # USD would print a warning in every frame where the two do not match.
    is_aligned = prim.GetAttribute("points").GetBracketingTimeSamples(time)[:1] == around[:1]
    if not (is_aligned and len(points) and np.shape(velocities.Get(around[0])) == points.shape):
        return points
    moved = np.asarray(UsdGeom.PointBased(prim).ComputePointsAtTime(time, time))
    return np.where(np.isfinite(moved), moved, points) if moved.shape == points.shape else points


def array_of(prim: Any, name: str, time: float, width: int = 0) -> Array:
    """An array attribute of numbers, or of `width` numbers each; empty if it has no value."""
    value = prim.GetAttribute(name).Get(time)
    array = (
        np.asarray(value)
        if hasattr(value, "__len__") and len(value)
        else np.empty((0, width)[: 1 + bool(width)], np.int32)
    )
    if array.dtype.kind not in "fiu" or array.shape[1:] != (width,)[:width]:
        raise DamagedError(f"its {name} has the wrong type")
    return array


def read_primvars(
    reading: Reading, prim: Any, time: float, bindings: PrimvarBindings, counts: Mapping[Domain, int]
) -> dict[str, StreamArray]:
    """Its own numeric primvars, and inherited ones in `bindings`. A constant has a row for each vertex."""
    api, found = UsdGeom.PrimvarsAPI(prim), {}
    inherited = [api.FindPrimvarWithInheritance(name) for name in bindings[:2] if name]
    sources = {
        primvar.GetPrimvarName(): (primvar.ComputeFlattened(time), primvar.GetInterpolation())
        for primvar in filter(None, [*inherited, *api.GetPrimvarsWithAuthoredValues()])
        if not primvar.GetPrimvarName().startswith("skel:")
    }
    if prim.IsA(UsdGeom.PointBased):
        points = UsdGeom.PointBased(prim)
        sources.setdefault("normals", (points.GetNormalsAttr().Get(time), points.GetNormalsInterpolation()))
    for name, (value, interpolation) in sources.items():
        array = np.asarray(value)
        if prim.GetTypeName() in _FACELESS and interpolation in _DOMAINS:
            interpolation = "constant" if array.shape[:1] == (1,) else "vertex"
        domain = _DOMAINS.get(interpolation, Domain.VERTEX)
        if array.dtype.kind not in "fiub" or not array.size or array.ndim > 2 or not counts.get(domain):
            continue
        if interpolation == "constant":
            array = array[:1] if name in bindings[:2] and array.ndim else array  # as Hydra takes it
            if array.size > 4:
                continue
            array = np.broadcast_to(array.ravel(), (counts[domain], array.size))
        if not array.ndim or len(array) % counts[domain]:
            reading.warn(f"the {interpolation} primvar {name} of {prim.GetPath()} has the wrong length")
            continue
        rows = stream_values(array.reshape(counts[domain], -1))
        found[name] = StreamArray(rows[:, 0] if rows.shape[1] == 1 else rows, domain)
    return found


def as_streams(
    primvars: dict[str, StreamArray], bindings: PrimvarBindings, shape: GeometryArrays
) -> dict[str, StreamArray]:
    def take(name: str | None, widths: tuple[int, ...]) -> StreamArray | None:
        values = primvars.get(name or "")
        return primvars.pop(name or "") if values and values.array[0].size in widths else None

    streams = {}
    if (normals := take("normals", (3,))) and not is_blank(normals.array):
        streams["normal"] = normals
    for stream, name in zip(
        ("uv", "uv1"), bindings.uvs or [n for n in _USUAL_UVS if n in primvars][:1], strict=False
    ):
        if uv := take(name, (2, 3)):
            streams[stream] = StreamArray(flipped(uv.array[:, :2]), uv.domain)
    color, opacity = take(bindings.color, (3, 4)), take(bindings.opacity, (1,))
    if opacity and (opacity.array < 1).any():
        pair = {"c": color or StreamArray(np.ones((len(opacity.array), 3)), opacity.domain), "a": opacity}
        domain = opacity.domain if pair["c"].domain is opacity.domain else Domain.CORNER
        rgb, alpha = (
            v.array if v.domain is domain else replace(shape, streams=pair).per_corner(n)
            for n, v in pair.items()
        )
        color = StreamArray(np.column_stack([rgb[:, :3], alpha]), domain)
    if color:
        streams["color"] = StreamArray(srgb_rows(color.array), color.domain)
    for name, values in primvars.items():
        streams[stream_name(name, streams)] = values
    return streams


def _has_any(prim: Any, *names: str) -> bool:
    return any(prim.HasAttribute(name) and prim.GetAttribute(name).HasAuthoredValue() for name in names)


def _subdivision(prim: Any, time: float) -> dict[str, Any]:
    """A mesh that has normals and is silent about its scheme was exported as polygons."""
    scheme = prim.GetAttribute("subdivisionScheme")
    has_normals = _has_any(prim, "normals", "primvars:normals")
    if scheme.Get() not in _SCHEMES or (has_normals and not scheme.HasAuthoredValue()):
        return {}
    chain, lengths, sharpness, corners, corner_sharpness = (
        array_of(prim, name, time)
        for name in (
            "creaseIndices",
            "creaseLengths",
            "creaseSharpnesses",
            "cornerIndices",
            "cornerSharpnesses",
        )
    )
    if lengths.sum() != len(chain) or lengths.min(initial=2) < 2 or len(corners) != len(corner_sharpness):
        raise DamagedError("its creases or corners do not match their lengths")
    edges = polylines(lengths, chain)
    if len(sharpness) not in (len(lengths), len(edges)):
        raise DamagedError("its creaseSharpnesses are neither one for each crease nor one for each edge")
    sharpness = sharpness if len(sharpness) == len(edges) else sharpness.repeat(lengths - 1)
    return {
        "scheme": _SCHEMES[scheme.Get()],
        "creases": dict(zip(map(tuple, edges.tolist()), sharpness.tolist(), strict=True)),
        "corners": dict(zip(corners.tolist(), corner_sharpness.tolist(), strict=True)),
        "keep_corners": prim.GetAttribute("interpolateBoundary").Get() == "edgeAndCorner",
        "face_varying": prim.GetAttribute("faceVaryingLinearInterpolation").Get(),
    }


def _subdivided(reading: Reading, prim: Any, snapshot: GprimSnapshot, linear: Iterable[str]) -> GprimSnapshot:
    """The `linear` streams, which are `varying` ones, become per-corner streams with the rule `all`."""
    cage, rules = snapshot.shape, snapshot.subdivision
    triangles = cage.sizes.min() == 3 and rules["scheme"] != "loop"
    if triangles and (rule := prim.GetAttribute("triangleSubdivisionRule").Get()) != "catmullClark":
        reading.warn(f"the triangleSubdivisionRule {rule} is drawn as catmullClark")
    spread = {
        name: StreamArray(cage.per_corner(name), Domain.CORNER) for name in linear if name in cage.streams
    }
    if not spread:
        return snapshot
    each = dict.fromkeys(cage.streams, rules["face_varying"]) | dict.fromkeys(spread, "all")
    return replace(
        snapshot,
        shape=replace(cage, streams=cage.streams | spread),
        subdivision=rules | {"face_varying": each},
    )


def holes_of(prim: Any, snapshot: GprimSnapshot, time: float) -> Array:
    """Faces of the snapshot. The boundary rule `none` adds those that touch an uncreased border."""
    if not prim.IsA(UsdGeom.Mesh):
        return np.empty(0, int)
    shape, holes = snapshot.shape, array_of(prim, "holeIndices", time)
    if snapshot.kept is not None:
        holes = np.flatnonzero(np.isin(snapshot.kept, holes))
    if snapshot.subdivision and prim.GetAttribute("interpolateBoundary").Get() == "none":
        from deltaview.geometry.surfaces.refinement import INFINITELY_SHARP

        cage = Faces(shape.corners, shape.sizes, len(shape.positions))
        creased = [
            edge
            for edge, sharpness in snapshot.subdivision["creases"].items()
            if sharpness >= INFINITELY_SHARP
        ]
        border = np.flatnonzero(np.bincount(cage.corner_edge) == 1)
        border = np.setdiff1d(border, cage.find_edges(pair_keys(np.reshape(creased, (-1, 2)))))
        holes = np.append(holes, cage.corner_face[np.isin(shape.corners, cage.edges.array[border])])
    return holes


def _curves(
    reading: Reading, prim: Any, time: float, bindings: PrimvarBindings, shape: GeometryArrays
) -> GeometryArrays:
    lengths, count = array_of(prim, "curveVertexCounts", time), len(shape.positions)
    if lengths.sum() != count or lengths.min(initial=1) < 1:
        raise DamagedError("its curveVertexCounts do not add up to its points")
    given = read_primvars(reading, prim, time, bindings, {Domain.VERTEX: count, Domain.FACE: len(lengths)})
    primvars = {
        name: StreamArray(array.repeat(lengths, axis=0) if domain is Domain.FACE else array, Domain.VERTEX)
        for name, (array, domain) in given.items()
        if name != "normals"
    }
    return curves.drawn(reading, prim, replace(shape, streams=as_streams(primvars, bindings, shape)), lengths)
