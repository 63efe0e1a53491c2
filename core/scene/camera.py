"""Cameras."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pyglm import glm

from deltaview.core.scene import services
from deltaview.core.scene.vectors import vector
from deltaview.core.scene.view import View
from deltaview.errors import InvalidTypeError, InvalidValueError, suggestion
from deltaview.geometry.arrays import Array, ArrayLike, as_array, as_flag, as_floats, as_number

if TYPE_CHECKING:
    from deltaview.core.scene.object import Object
    from deltaview.core.scene.scene import Scene

_NEAR_IN_DISTANCES, _FARTHEST_NEAR = 1e-4, 0.01
"""The default near plane is at this share of the distance to the target, but at most so far away."""
_FROM_OPENGL = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -0.5, 0.5], [0, 0, 0, 1]])
_RANGES = {"fov": (1e-6, 179.0), "height": (1e-20, 1e30), "near": (-1e30, 1e30), "far": (-1e30, 1e30)}
_VECTORS = ("position", "target", "up")
_HEIGHT = 720  # pixels, of the picture that `framing` assumes


class Camera:
    """Looks from `position` at `target`. Every argument is also an attribute, checked when it is set.

    `fov` is the vertical field of view in degrees. With a `height`, in world units, the camera is
    orthographic instead. `near` and `far` need no tuning: by default all in front of the eye is drawn.
    A new `fov` or `height` replaces the projection that `pinhole` or `from_matrices` gave it.
    """

    # In the world. Set from any three numbers, and read as a read-only array.
    position: Any = property(lambda self: self._followed()["position"])
    target: Any = property(lambda self: self._followed()["target"])
    up: Any = property(lambda self: self._followed()["up"])
    fov: float
    height: float | None
    near: float | None
    far: float | None
    name: str | None

    _lens: tuple[float, ...] | None = None
    """A pinhole's fx, skew, cx, fy and cy, as fractions of its picture."""
    _projection: Array | None = None
    """A raw matrix, from the camera's own axes (right, up, back) to clip space."""
    _mount: "Object | None" = None
    """The object that it follows."""
    _pose: Array
    """That object's world transform when the camera last moved with it."""
    _turns = True
    """Whether it also turns with that object."""

    def __init__(
        self,
        position: ArrayLike = (0, 0, 4),
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        fov: float = 45,
        *,
        height: float | None = None,
        near: float | None = None,
        far: float | None = None,
        name: str | None = None,
    ) -> None:
        self.position, self.target, self.up, self.fov = position, target, up, fov
        self.height, self.near, self.far, self.name = height, near, far, name
        self.view((1, 1))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _VECTORS:
            value = vector(as_floats(value, 3, name))
            self._followed()
        elif name in _RANGES:
            value = None if value is None and name != "fov" else as_number(value, name, *_RANGES[name])
            if name in ("fov", "height") and value != self.__dict__.get(name, value):
                for overriding in ("_projection", "_lens") if name == "fov" else ("_projection",):
                    self.__dict__.pop(overriding, None)
        elif name not in ("name", "_lens", "_projection"):
            raise InvalidTypeError(f"a camera has no {name!r}; {suggestion(name, [*_VECTORS, *_RANGES])}")
        self.__dict__[name] = value

    def __repr__(self) -> str:
        lens = f"fov={self.fov:g}" if self.height is None else f"height={self.height:g}"
        return f"Camera({', '.join(f'{name}={getattr(self, name).tolist()}' for name in _VECTORS)}, {lens})"

    @classmethod
    def orthographic(
        cls,
        position: ArrayLike = (0, 0, 4),
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        height: float = 2,
    ) -> "Camera":
        return cls(position, target, up, height=height)

    @classmethod
    def pinhole(cls, K: ArrayLike, world_to_camera: ArrayLike, size: tuple[int, int]) -> "Camera":  # noqa: N803
        """From OpenCV's 3 × 3 intrinsics, for a picture of `size`, and 4 × 4 or 3 × 4 extrinsics.

        The camera looks along +z with y down, and the centre of the top left pixel is (0, 0).
        """
        (fx, skew, cx), (_, fy, cy), _ = _matrix(K, [(3, 3)], "K")
        pose = _matrix(world_to_camera, [(4, 4), (3, 4)], "world_to_camera")
        width, height = as_size(size)
        rotation = pose[:3, :3]
        if min(fx, fy) <= 0:
            raise InvalidValueError(f"the focal lengths in K must be positive, not {fx:g} and {fy:g}")
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
            raise InvalidValueError("world_to_camera must be a rotation and a translation")
        eye = np.linalg.solve(rotation, -pose[:3, 3])
        camera = cls(eye, eye + rotation[2], -rotation[1], math.degrees(2 * math.atan(height / (2 * fy))))
        camera._lens = fx / width, skew / width, (cx + 0.5) / width, fy / height, (cy + 0.5) / height
        return camera

    @classmethod
    def from_matrices(cls, view: ArrayLike, projection: ArrayLike) -> "Camera":
        """From OpenGL's matrices, for column vectors. Only their product matters."""
        matrix = _FROM_OPENGL @ _matrix(projection, [(4, 4)], "projection") @ _matrix(view, [(4, 4)], "view")
        try:
            inverse = np.linalg.inv(matrix)
        except np.linalg.LinAlgError:
            raise InvalidValueError("the camera's matrices cannot be inverted") from None
        perspective = bool(matrix[3, :3].any())
        eye = inverse[:, 2] if perspective else inverse @ (0, 0, 1, 1)  # or the middle of the near plane
        forward = matrix[3, :3] if perspective else -inverse[:3, 2]
        eye, forward = eye[:3] / eye[3], forward / np.linalg.norm(forward)
        camera = cls(eye, eye + forward, -matrix[1, :3], height=None if perspective else 2)
        axes, pose = camera.view((1, 1)), np.eye(4)
        pose[:3] = np.array([axes.right, axes.up, -axes.forward, eye]).T
        own = matrix @ pose
        half = abs(own[3, 2 if perspective else 3] / own[1, 1])  # of the picture's height, at a distance of 1
        name, size = ("fov", math.degrees(2 * math.atan(half))) if perspective else ("height", 2 * half)
        setattr(camera, name, min(max(size, _RANGES[name][0]), _RANGES[name][1]))
        camera._projection = own
        return camera

    @classmethod
    def framing(
        cls,
        scene: "Scene",
        objects: "Iterable[Object] | None" = None,
        *,
        direction: ArrayLike = None,
        aspect: float = 1.0,
        size: tuple[int, int] | None = None,
        fov: float = 35,
        orthographic: bool = False,
        pixel_ratio: float = 1.0,
    ) -> "Camera":
        """A camera that shows all of `scene`, or of `objects`, in pictures at least `aspect` wide to 1 high.

        `direction` points from the scene to the camera; by default, it is a little above the front. Colour
        bars and axes get the room that they take, at `pixel_ratio`, in a picture of `size`, which replaces
        `aspect`, or in one 720 pixels high.
        """
        from deltaview.core.scene.scene import Scene  # which lists cameras

        if not isinstance(scene, Scene):
            raise InvalidTypeError(f"a camera frames a dv.Scene, not {scene!r}")
        y_up = scene.up == "y"
        if direction is None:
            direction = (0.35, 0.25, 1) if y_up else (0.35, -1, 0.25)
        camera = cls(
            direction,
            (0, 0, 0),
            (0, 1, 0) if y_up else (0, 0, 1),
            fov,
            height=1 if as_flag(orthographic, "orthographic") else None,
        )
        picture = (_HEIGHT * as_number(aspect, "aspect", 1e-5), _HEIGHT) if size is None else as_size(size)
        share = services.free_share(scene, picture, as_number(pixel_ratio, "pixel_ratio", 0.1, 16))
        camera.frame(scene.bounds(objects), picture[0] / picture[1], share)
        return camera

    def frame(
        self, box: ArrayLike, aspect: float = 1.0, share: ArrayLike = (1, 1), offset: ArrayLike = (0, 0)
    ) -> None:
        """Move, without turning, to show a (2, 3) box with a margin. `None` stands for the unit cube.

        The box stays within the `share` of the picture's width and height. That lies around the point
        `offset`, which goes from (-1, -1) at the picture's bottom left corner to (1, 1).
        """
        wide, high = (as_number(part, "each of share", 1e-3, 1) for part in as_floats(share, 2, "share"))
        box = np.array([[-0.5] * 3, [0.5] * 3]) if box is None else _matrix(box, [(2, 3)], "box")
        centre, view = box.mean(axis=0), self.view((1, 1))
        corners = (
            _corners(box) - centre if (box[1] > box[0]).any() else _corners(np.outer([-0.5, 0.5], [1] * 3))
        )
        across, up, ahead = (corners @ np.array(axis) for axis in (view.right, view.up, view.forward))
        aspect, slope = as_number(aspect, "aspect", 1e-6), math.tan(math.radians(self.fov / 2))
        x, y = (as_number(part, "each of offset", -1, 1) for part in as_floats(offset, 2, "offset"))
        widening = ahead * slope if self.height is None else 0  # of half the picture, from the centre's depth
        reach = 1.08 * np.maximum(
            np.abs(across / aspect - x * widening) / wide, np.abs(up - y * widening) / high
        )
        distance = max((reach / slope - ahead).max(), -1.1 * ahead.min())
        if self.height is not None:
            self.height = 2 * reach.max() or distance
        half = distance * slope if self.height is None else self.height / 2
        centre = centre - half * (x * aspect * np.array(view.right) + y * np.array(view.up))
        self.position, self.target = centre - np.array(view.forward) * distance, centre

    def follow(self, obj: "Object | None", *, relative: bool = False, turn: bool = True) -> Self:
        """From now on, move with `obj`, and unless `turn` is false turn with it; `None` stops that.

        The camera starts where it is or, if `relative`, where its position, target and up lie in the object's
        own axes, in world units. They are still read and assigned in the world. Returns the camera.
        """
        from deltaview.core.scene.object import Object

        if not (obj is None or isinstance(obj, Object)):
            raise InvalidTypeError(f"a camera follows a dv.Object, not {obj!r}")
        relative, turn = as_flag(relative, "relative"), as_flag(turn, "turn")
        pose = np.eye(4) if obj is None else obj._track_pose()
        self._followed().update(_mount=obj, _pose=np.eye(4) if relative else pose, _turns=turn)
        return self

    @property
    def follows_scene(self) -> bool:
        """Whether an edit to the scene can change its view: it follows an object, or fits its depth range."""
        fits = self.height is not None and (self.near is None or self.far is None)
        return fits or self._mount is not None

    def K(self, size: tuple[int, int]) -> Array:  # noqa: N802
        """OpenCV's 3 × 3 intrinsics for a picture of `size`, as `pinhole` takes them."""
        view = self.view(as_size(size))
        if view.orthographic:
            raise InvalidValueError("an orthographic camera has no intrinsics; use camera.project")
        (width, height), to_clip = view.size, np.array(view.clip_from_relative)[[0, 1, 3], :3]
        to_pixels = np.array([[width / 2, 0, width / 2 - 0.5], [0, height / 2, height / 2 - 0.5], [0, 0, 1]])
        intrinsics = np.triu(to_pixels @ to_clip @ self.world_to_camera[:3, :3].T)
        normalised: Array = intrinsics / intrinsics[2, 2]
        return normalised

    @property
    def world_to_camera(self) -> Array:
        """OpenCV's 4 × 4 extrinsics, as `pinhole` takes them: x is right, y down and z ahead."""
        view, matrix = self.view((1, 1)), np.eye(4)
        matrix[:3, :3] = np.array([view.right, -view.up, view.forward])
        matrix[:3, 3] = -matrix[:3, :3] @ np.array(view.eye)
        return matrix

    def ray(self, x: float, y: float, size: tuple[int, int]) -> tuple[Array, Array]:
        """The origin and unit direction of the ray through the centre of pixel column `x`, row `y`."""
        return self.view(as_size(size)).ray(as_number(x, "x"), as_number(y, "y"))

    def project(self, points: ArrayLike, size: tuple[int, int]) -> Array:
        """For world positions (..., 3): pixel column, pixel row and distance along the view axis."""
        array = as_array(points, "points")
        if array.shape[-1:] != (3,):
            raise InvalidValueError(f"points must have shape (..., 3), not {array.shape}")
        return self.view(as_size(size)).project(array.reshape(-1, 3)).reshape(array.shape)

    def view(self, size: tuple[int, int], bounds: Callable[[], Array | None] = lambda: None) -> View:
        """A snapshot for a picture of `size`. An orthographic camera asks `bounds` for the scene's box."""
        eye = glm.dvec3(*self.position.tolist())
        ahead = glm.dvec3(*self.target.tolist()) - eye
        distance = glm.length(ahead)
        if not distance:
            raise InvalidValueError(f"the camera's position and target are both {self.position.tolist()}")
        forward, given_up = ahead / distance, glm.dvec3(*self.up.tolist())
        right = glm.cross(forward, given_up)
        if glm.length(right) <= 1e-9 * glm.length(given_up):  # straight up or down: any roll will do
            right = glm.cross(forward, glm.dvec3(0, 0, -1) if abs(forward.z) < 0.9 else glm.dvec3(0, 1, 0))
        right = glm.normalize(right)
        up = glm.cross(right, forward)
        if self._projection is not None:
            projection = glm.dmat4(*self._with_depth_range(self._projection).T.ravel().tolist())
        elif self.height is None:
            projection = self._perspective(size[0] / size[1], distance)
        else:
            projection = self._parallel(self.height, size[0] / size[1], eye, forward, bounds)
        matrix = projection * glm.lookAt(glm.dvec3(), forward, up)
        return View(eye, right, up, forward, matrix, self.height is not None, size)

    def _followed(self) -> dict[str, Any]:
        """Its attributes, once it has caught up with the object that it follows."""
        if (mount := self._mount) is not None:
            if (pose := mount._track_pose()).tobytes() != self._pose.tobytes():
                self._move_with(pose)
            if mount._scene is None:
                self.__dict__["_mount"] = None
        return self.__dict__

    def _move_with(self, pose: Array) -> None:
        own, turn = self.__dict__, glm.dmat3()
        if self._turns:
            now, before = _rotation(pose), _rotation(self._pose)
            if now is None:  # scaled to nothing, so it keeps the axes that it had
                pose = np.column_stack([self._pose[:, :3], pose[:, 3]])
            elif before is not None:
                turn = now * glm.transpose(before)
        start, end = (glm.dvec3(*matrix[:3, 3].tolist()) for matrix in (self._pose, pose))
        position, target, up = (glm.dvec3(*own[name].tolist()) for name in _VECTORS)
        moved = end + turn * (position - start), end + turn * (target - start), turn * up
        own.update(zip(_VECTORS, (vector(tuple(each)) for each in moved), strict=True), _pose=pose)

    def _lens_for(self, aspect: float) -> tuple[float, ...]:
        """Its `_lens` or else the one that `fov` stands for, in a picture of this `aspect`."""
        focal = 0.5 / math.tan(math.radians(self.fov / 2))
        return self._lens or (focal / aspect, 0, 0.5, focal, 0.5)

    def _with_depth_range(self, projection: Array) -> Array:
        """A raw projection, with `near` and `far` in place of its own planes where they are set."""
        if self.near is None and self.far is None:
            return projection
        (z, z_at_eye), (w, w_at_eye) = projection[2:, 2:].tolist()  # reverse Z is w at near, and 0 at far
        near = (z_at_eye - w_at_eye) / (z - w) if self.near is None else self.near
        far = (z_at_eye / z if z > 0 else math.inf) if self.far is None else self.far
        _require_range(near, far, self.height is None)
        slope, changed = 1 / (far - near), projection.copy()
        changed[2] = (w_at_eye - w * near) * np.array([0, 0, slope, 1 + near * slope])
        return changed

    def _perspective(self, aspect: float, distance: float) -> glm.dmat4:
        near = default_near(distance, min) if self.near is None else self.near
        far = math.inf if self.far is None else self.far
        _require_range(near, far, perspective=True)
        return glm.dmat4(*perspective_columns(self._lens_for(aspect), near, far))

    def _parallel(
        self,
        height: float,
        aspect: float,
        eye: glm.dvec3,
        forward: glm.dvec3,
        bounds: Callable[[], Array | None],
    ) -> glm.dmat4:
        near, far = self.near, self.far
        if near is None or far is None:
            box = bounds()
            points = self.target[None] if box is None else _corners(box)
            depths = (points - np.array(eye)) @ np.array(forward)
            margin = height + np.ptp(depths)  # room for depth bias and displacement
            near = max(depths.min() - margin, 0) if near is None else near
            far = max(depths.max(), near) + margin if far is None else far
        _require_range(near, far, perspective=False)
        x, y, z = 2 / (height * aspect), -2 / height, 1 / (far - near)
        return glm.dmat4(x, 0, 0, 0, 0, y, 0, 0, 0, 0, z, 0, 0, 0, far * z, 1)


def default_near(distance: Any, least: Callable[..., Any] = np.minimum) -> Any:
    """For a target at `distance`, or an array of them."""
    return least(distance * _NEAR_IN_DISTANCES, _FARTHEST_NEAR)


def perspective_columns(lens: Iterable[Any], near: Any, far: Any) -> tuple[Any, ...]:
    """The 16 entries of a reverse-Z projection, column by column, from numbers or from arrays of them."""
    (fx, skew, cx, fy, cy), slope = lens, near / (far - near)
    columns = (2 * fx, 0, 0, 0), (-2 * skew, -2 * fy, 0, 0), (1 - 2 * cx, 1 - 2 * cy, slope, -1)
    return *columns[0], *columns[1], *columns[2], 0, 0, near * (1 + slope), 0


def as_size(size: ArrayLike) -> tuple[int, int]:
    width, height = as_floats(size, 2, "size")
    if min(width, height) < 1 or not (width.is_integer() and height.is_integer()):
        raise InvalidValueError(f"size must be a width and a height in whole pixels, not {size!r}")
    return int(width), int(height)


def _require_range(near: float, far: float, perspective: bool) -> None:
    if not near < far or (perspective and near <= 0):
        rule = "a perspective camera needs 0 < near < far" if perspective else "a camera needs near < far"
        raise InvalidValueError(f"{rule}, not {near:g} and {far:g}")


def _rotation(pose: Array) -> glm.dmat3 | None:
    """The rotation in a transform, taken from its z and y axes; `None` if they are degenerate."""
    _, up, back = (glm.dvec3(*axis) for axis in pose[:3, :3].T.tolist())
    right = glm.cross(up, back)
    if not glm.length(right):
        return None
    right, back = glm.normalize(right), glm.normalize(back)
    return glm.dmat3(*right, *glm.cross(back, right), *back)


def _corners(box: Array) -> Array:
    return np.array(list(itertools.product(*box.T)))


def _matrix(value: ArrayLike, shapes: list[tuple[int, int]], what: str) -> Array:
    matrix = as_array(value, what).astype(float)
    if matrix.shape not in shapes or not np.isfinite(matrix).all():
        raise InvalidValueError(
            f"{what} must be a finite {shapes[0][0]} × {shapes[0][1]} matrix, not {value!r}"
        )
    return matrix
