"""Validating streams on their way into a geometry. Nothing here changes anything."""

import inspect
from typing import Any

import numpy as np

from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry import polygons
from deltaview.geometry.arrays import (
    Array,
    ArrayLike,
    as_values,
    box_of,
    copied,
    finite_extent,
    fits_int32,
    is_finite,
    mask_of,
    require_finite,
)
from deltaview.geometry.colors import as_color, unit_range, with_alpha
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.stream import Domain, Layout, Stream

Widths = dict[str, tuple[int, ...]]

WIDTHS: Widths = {
    "position": (3,),
    "normal": (3,),
    "tangent": (3, 4),
    "bitangent": (3,),
    "uv": (2,),
    "uv1": (2,),
    "color": (3, 4),
    "control_color": (3, 4),
    "edge_color": (3, 4),
    "size": (1,),
}
INSTANCE_WIDTHS: Widths = {**WIDTHS, "rotation": (4,), "scale": (1, 3)}
COLORS = ("color", "control_color", "edge_color")
DEFAULTS: dict[str, ArrayLike] = {"color": 1, "edge_color": 1, "control_color": (0.25, 0.65, 1, 1), "size": 3}
"""What appended rows get if they are given nothing. They look as they would without the stream."""
INSTANCE_DEFAULTS: dict[str, ArrayLike] = {**DEFAULTS, "rotation": (0, 0, 0, 1), "scale": 1}

_SPELLINGS = {
    **{f"{name}s": name for name in INSTANCE_WIDTHS},
    **dict.fromkeys(("colour", "colours", "vertex_colors", "vertex_color"), "color"),
    **dict.fromkeys(("texcoord", "texcoords", "tex_coords", "uv0"), "uv"),
    **dict.fromkeys(("vertex_normals", "vertex_normal"), "normal"),
    **dict.fromkeys(("binormal", "binormals"), "bitangent"),
    **dict.fromkeys(("vertices", "control_position", "control_positions"), "position"),
    **{name: name for name in INSTANCE_WIDTHS},
}
_RESERVED = frozenset(
    "index edge corner triangle_corner fans faces weld edge_state face_state control_edge "  # noqa: SIM905
    "control_state control_tint isoparm_edge instance_position instance_rotation instance_scale "
    "instance_state control_edge_state smooth_angle".split()
).union(polygons.NODES)
_WIDEST = 4096

_FLOAT32, _FEW_ROWS = np.dtype(np.float32), 1 << 14
_POINTS = {domain: Layout(domain, 3) for domain in Domain}
_vdot = inspect.unwrap(np.vdot)  # without the search for overrides, which takes as long as a short sum
_FAR = 4096.0
_FAR_IN_SIZES = 1024.0
_WHOLE_IN_FLOAT32 = 2**24
_SAMPLED_ROWS = 8
_DRIFT_IN_SIZES = 16


def is_reserved(name: str) -> bool:
    """Whether `name` cannot be given to a stream of one's own, being a near miss or a table's."""
    return name in _RESERVED or _SPELLINGS.get(name.lower(), name) != name


def stream_name(name: object) -> str:
    if not isinstance(name, str):
        raise InvalidTypeError(f"a stream's name is a string, not {name!r}")
    return name


def stream_values(name: str, value: ArrayLike, widths: Widths) -> Array:
    """`value` as an array fit for the stream `name`, but for its rows. It may share memory."""
    if is_reserved(stream_name(name)):
        right = _SPELLINGS.get(name.lower())
        hint = f"the built-in stream is spelled {right!r}" if right else "deltaview uses that name itself"
        raise InvalidValueError(f"a stream cannot be called {name!r}: {hint}")
    if name in COLORS:
        gaps = mask_of(value)  # apart, since the type of the numbers says what white is
        given = (
            as_color(value, name) if isinstance(value, str) else value if gaps is None else np.array(value)
        )
        array = unit_range(as_values(given, name))
        array = array if gaps is None else np.where(gaps, np.nan, array)
    else:
        array = as_values(value, name)
    if name in widths:
        if array.shape == (0,) and 1 not in widths[name]:
            array = array.reshape(0, widths[name][0])
        width = array.shape[-1] if array.ndim > 1 or (array.ndim and 1 not in widths[name]) else 1
        if width not in widths[name]:
            wanted = " or ".join(map(str, widths[name]))
            raise InvalidValueError(f"{name} needs {wanted} numbers a row, but has shape {array.shape}")
        floats = np.float32 if isinstance(array, DeviceArray) else np.float64
        return array if array.dtype.kind == "f" else array.astype(floats)
    if array.dtype.kind in "iu" and not fits_int32(array):
        raise InvalidValueError(f"{name} holds integers beyond 32 bits; convert them to floats")
    return array


def is_ready(name: str, value: ArrayLike, count: int, widths: Widths) -> bool:
    """Whether `value` is just what a built-in stream of `count` rows holds, and needs only copying."""
    is_table = type(value) is np.ndarray and value.dtype is _FLOAT32 and value.ndim == 2
    return is_table and name != "position" and len(value) == count and value.shape[1] in widths.get(name, ())


def fitted(name: str, array: Array, count: int, per: str, widths: Widths) -> Array:
    """`array` with `count` rows: as it is, one value repeated, or (F, n, ...) corners flattened."""
    shape = array.shape
    if not shape or (len(shape) == 1 and 1 not in widths.get(name, (1,))):
        return np.broadcast_to(array, (count, *shape))
    if per == "corner" and len(shape) > 1 and shape[0] != count == shape[0] * shape[1]:
        array = array.reshape(count, *shape[2:])
    if len(array) != count:
        raise InvalidValueError(f"{name} has {len(array)} rows, but needs {count}: one for each {per}")
    if array.ndim > 2 or (array.ndim == 2 and not 1 <= array.shape[1] <= _WIDEST):
        raise InvalidValueError(f"{name} must have shape (N,) or (N, 1 to {_WIDEST}), not {shape}")
    return array


def for_rows(name: str, values: Array, row: tuple[int, ...], count: int) -> Array:
    """`values` as `count` rows of the shape `row`, or one more wide if they bring a colour its alpha."""
    shape = (count, *row)
    if name in COLORS and values.shape[-1:] != row:
        if values.shape[-1] == 3:
            values = with_alpha(values)
        elif is_finite(values[..., 3]) and finite_extent(values[..., 3]) == (1, 1):
            values = values[..., :3]
        shape = (count, values.shape[-1])
    if values.shape == shape:
        return values
    if values.shape not in ((), shape[1:], (1, *shape[1:])):
        raise InvalidValueError(f"{name} has shape {values.shape}, but these ids need {shape}")
    return np.broadcast_to(values, shape)


def position_values(value: ArrayLike, finite: bool) -> Array:
    array = as_values(value, "positions")
    if array.ndim != 2 or array.shape[1] != 3:
        if array.size:
            raise InvalidValueError(f"positions must have shape (N, 3), not {array.shape}")
        array = array.reshape(0, 3)
    if finite:
        require_finite(array, "positions")
    return array


def position_stream(value: ArrayLike, finite: bool, domain: Domain) -> Stream:
    """A copy of `value`, checked, and with an origin if it needs one."""
    # A scene may have 100,000 small meshes. One sum shows that nearly any is finite, and near to zero.
    if type(value) is np.ndarray and value.dtype is _FLOAT32 and value.ndim == 2:
        rows, width = value.shape
        if width == 3 and 0 < rows < _FEW_ROWS:
            array = value.copy()
            squares = float(_vdot(array, array))
            reach = _FAR_IN_SIZES * (array.item(0) - array.item(rows // 2 * 3))
            if squares < _FAR * _FAR and squares <= reach * reach:
                return Stream("position", array, domain, None, _POINTS[domain])
    positions = position_values(value, finite)
    return stored("position", positions, False, domain, origin_of(positions))


def stream_of(name: str, values: Array, domain: Domain) -> Stream:
    """A copy of checked `values`, of the type and with the origin that they call for."""
    return stored(name, values, values.dtype.kind != "f", domain, data_origin(name, values))


def stored(name: str, values: Array, integer: bool, domain: Domain, origin: Array | None) -> Stream:
    dtype = np.int32 if integer else np.float32 if origin is None else np.float64
    return Stream(name, copied(values, dtype), domain, origin)


def clearly_near(x: Any, y: Any, z: Any, u: Any, v: Any, w: Any) -> Any:
    """Whether two of its rows show that a geometry needs no origin, as they do for nearly all.

    The coordinates are numbers, or arrays of them for as many geometries.
    """
    distance = abs(x) + abs(y) + abs(z)
    return (distance < _FAR) & (distance <= _FAR_IN_SIZES * (abs(x - u) + abs(y - v) + abs(z - w)))


def origin_of(positions: Array, current: Array | None = None) -> Array | None:
    """A point near `positions` if they are too far from zero for 32 bits, keeping `current` if it serves."""
    if isinstance(positions, DeviceArray):  # whose box is in 32 bits, so the host must place a far one
        return None if _is_near(box_of(positions)) else origin_of(np.asarray(positions), current)
    number, middle = positions.item, len(positions) // 2 * 3
    if not len(positions) or clearly_near(
        number(0), number(1), number(2), number(middle), number(middle + 1), number(middle + 2)
    ):
        return None
    box = box_of(positions)
    if box is None or _is_near(box):
        return None
    centre, size = box.mean(axis=0), (box[1] - box[0]).max()
    return current if current is not None and np.abs(centre - current).max() <= size else centre


def _is_near(box: Array | None) -> bool:
    spans: list[list[float]] = [[0, 0]] if box is None else box.T.tolist()
    distance, size = max(abs(low + high) / 2 for low, high in spans), max(high - low for low, high in spans)
    return distance <= size or (distance < _FAR and (not size or distance <= _FAR_IN_SIZES * size))


def data_origin(name: str, values: Array, current: Array | None = None) -> Array | None:
    """As `origin_of`, for data that vary too little for float32 beside their size, as time stamps do."""
    if name in INSTANCE_WIDTHS or values.itemsize < 4 or values.dtype == np.float32 or not values.size:
        return None
    rows, whole = values.reshape(len(values), -1), values.dtype.kind != "f"
    sample = rows if isinstance(rows, DeviceArray) else rows[:: len(rows) // _SAMPLED_ROWS + 1]
    if not _far_columns(sample, whole)[0].any():
        return None
    far, centre, size = _far_columns(np.asarray(rows), whole)
    # A constant has no variation to lose, but may be compared with those of other geometries.
    far &= (size > 0) | (np.abs(centre) >= _FAR) & (centre.astype(np.float32) != centre)
    if not far.any():
        return None
    if current is not None and np.all(
        (np.abs(centre - current) <= _DRIFT_IN_SIZES * size) | ~far & (current == 0)
    ):
        return current
    return np.where(far, centre, 0).astype(np.int64 if whole else np.float64)


def _far_columns(rows: Array, whole: bool) -> tuple[Array, Array, Array]:
    """For each column: whether its finite values may be far from zero, and their centre and spread."""
    boxes = np.array([finite_extent(rows[:, column]) for column in range(rows.shape[1])])
    empty = boxes[:, 0] > boxes[:, 1]
    boxes[empty] = 0
    centre, size = boxes.mean(axis=1), boxes[:, 1] - boxes[:, 0]
    distance = np.abs(centre)
    far = (
        (distance + size >= _WHOLE_IN_FLOAT32) & (distance > size)
        if whole
        else distance > _FAR_IN_SIZES * size
    )
    return far | empty, centre, size
