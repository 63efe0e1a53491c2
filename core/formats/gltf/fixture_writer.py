"""Lights and cameras as glTF describes them."""

import math

import numpy as np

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
    for what, present in (("shadows", light.shadows), ("light shaders", light.shader)):
        if present:
            writing.leave_out(what)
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
    if camera._lens or camera._projection is not None:
        writing.leave_out("cameras that are made from matrices")
        return None
    view, pose = camera.view((1, 1), writing.scene.bounds), np.eye(4)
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
