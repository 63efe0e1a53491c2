"""Lights and cameras as glTF describes them."""

import math

import numpy as np

from deltaview.core.formats.common.cameras import MountedCamera
from deltaview.core.formats.common.writing import Writing
from deltaview.core.formats.gltf import schema
from deltaview.core.formats.gltf.asset import LIGHTS
from deltaview.core.formats.gltf.builder import DocumentBuilder, appended
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.lights import AreaLight, Light, PointLight, SpotLight
from deltaview.geometry.arrays import Array
from deltaview.geometry.colors import linear_color


def add_light(builder: DocumentBuilder, writing: Writing, node: schema.Node, light: Light) -> None:
    if isinstance(light, AreaLight):
        writing.leave_out("area lights")
        return
    writing.keep(light, ("color", "intensity", "range", "inner", "outer"))
    color = np.array(linear_color(light.color)[:3])
    peak = max(float(color.max()), 1.0)  # a file's colour goes up to 1
    record = schema.Light("directional", tuple((color / peak).tolist()), light.intensity * peak)
    if isinstance(light, PointLight):
        record.type, record.range = "point", light.range
    if isinstance(light, SpotLight):
        outer = max(math.radians(light.outer), 1e-6)  # a file's inner angle is the smaller
        record.type, record.spot = "spot", schema.Spot(min(math.radians(light.inner), outer - 1e-6), outer)
    listed = builder.document.extensions.setdefault(builder.using(LIGHTS), {"lights": []})["lights"]
    node.extensions[LIGHTS] = {"light": appended(listed, record)}


def described_camera(writing: Writing, camera: Camera) -> tuple[schema.Camera, Array] | None:
    """With its place in the world. A file needs the clipping distances that a camera may leave open."""
    given = {
        name: getattr(camera, name) for name in ("position", "target", "up", "fov", "height", "near", "far")
    }
    plain, wide = Camera(**given), (1000, 1)  # no file's camera has to shrink its picture to fit that
    shifted = isinstance(camera, MountedCamera) and any(camera.shift)
    own, usual = (np.array(each.view(wide).clip_from_relative) for each in (camera, plain))
    if not np.allclose(own, usual, atol=1e-12):
        writing.leave_out("the shift of a camera" if shifted else "cameras that are made from matrices")
        if not shifted:
            return None
    writing.keep(camera, {*given, "name", "aspect", "shift"})
    view, pose = plain.view((1, 1), writing.scene.bounds), np.eye(4)
    pose[:3] = np.array([view.right, view.up, -view.forward, view.eye]).T
    aspect = getattr(camera, "aspect", None) or None  # a camera from a file has one
    depth, w = np.array(view.clip_from_relative)[2:]
    slope = depth[:3] @ np.array(view.forward)
    near = float((w[3] - depth[3]) / (slope - w[:3] @ np.array(view.forward)))  # where reverse depth is 1
    if camera.height is None:
        lens = schema.Perspective(math.radians(camera.fov), near, camera.far, aspect)
        return schema.Camera("perspective", lens, name=camera.name), pose
    behind, half = max(-near, 0.0), camera.height / 2  # a file's camera must step back to see that
    pose[:3, 3] += behind * pose[:3, 2]
    box = schema.Orthographic(half * (aspect or 1), half, near + behind, float(-depth[3] / slope) + behind)
    return schema.Camera("orthographic", orthographic=box, name=camera.name), pose
