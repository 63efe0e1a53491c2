"""The one table of the nodes that are not passes. The parser, the compiler and the editor all read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from deltaview.core.graph.declarations import Parameter, Socket
from deltaview.core.graph.resources import COLOR_FORMATS, DEPTH_FORMAT

MAX_IMAGE_SIDE = 32768

FBO, COLOR, DEPTH = Socket("fbo"), Socket("color_texture"), Socket("depth_texture")


@dataclass(frozen=True, slots=True)
class NodeType:
    summary: str
    inputs: Mapping[str, Socket] = field(default_factory=dict)
    outputs: Mapping[str, Socket] = field(default_factory=dict)
    parameters: Mapping[str, Parameter[Any]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ResourceKind:
    title: str
    """In a file, a node's `type` names the kind when `resource_type` does not."""
    outputs: Mapping[str, Socket]


RESOURCE_KINDS = {
    "fbo": ResourceKind("FBO", {"fbo": FBO}),
    "color_texture": ResourceKind("Color Texture", {"color": COLOR}),
    "depth_texture": ResourceKind("Depth Texture", {"depth": DEPTH}),
    "shadow_map_array": ResourceKind("Shadow Maps", {"shadow": Socket("shadow")}),
    "buffer": ResourceKind("Buffer", {"buffer": Socket("buffer")}),
}

_IMAGE: dict[str, Parameter[Any]] = {
    "size_mode": Parameter("viewport", choices=("viewport", "fixed")),
    "scale": Parameter(1.0, 1 / 1024, 16),
    "width": Parameter(0, 0, MAX_IMAGE_SIDE),
    "height": Parameter(0, 0, MAX_IMAGE_SIDE),
    "filter": Parameter("linear", choices=("linear", "nearest")),
}

NODE_TYPES = {
    "render_target_input": NodeType("The renderer's own colour and depth.", outputs={"color": FBO}),
    "external_rt": NodeType(
        "The render target, by the name of its slot.",
        outputs={"fbo": FBO},
        parameters={"slot": Parameter("RT_COLOR", choices=("RT_COLOR", "DISPLAY", ""))},
    ),
    "resource": NodeType(
        "An image or a buffer that lasts for one frame. Its output follows `resource_type`.",
        outputs=RESOURCE_KINDS["fbo"].outputs,
        parameters={
            "resource_type": Parameter("fbo", choices=tuple(RESOURCE_KINDS)),
            "format": Parameter("", choices=("", "render_target", *COLOR_FORMATS, DEPTH_FORMAT)),
            **_IMAGE,
            "samples": Parameter(1, choices=(1, 2, 4, 8, 16)),
            "array_layers": Parameter(1, choices=(1,)),
            "has_color": Parameter(True),
            "has_depth": Parameter(True),
            "clear_color": Parameter(False),
            **{f"clear_color_{channel}": Parameter(float(channel == "a")) for channel in "rgba"},
            "clear_depth": Parameter(False),
            "clear_depth_value": Parameter(1.0, 0, 1),
            "bytes": Parameter(0, minimum=0),
            "bytes_per_pixel": Parameter(0, minimum=0),
        },
    ),
    "fbo_split": NodeType(
        "Views of an FBO's attachments.", inputs={"fbo": FBO}, outputs={"color": COLOR, "depth": DEPTH}
    ),
    "fbo_join": NodeType(
        "An FBO composed of two textures. With no depth linked, its depth is empty.",
        inputs={"color": COLOR, "depth": Socket("depth_texture", optional=True)},
        outputs={"fbo": FBO},
    ),
    "history_read": NodeType(
        "What the last good frame wrote under `key`; at first, opaque black.",
        outputs={"color": COLOR},
        parameters={
            "key": Parameter("history"),
            "format": Parameter("rgba32f", choices=COLOR_FORMATS),
            **_IMAGE,
            "persistent": Parameter(False),
        },
    ),
    "history_write": NodeType(
        "Keeps a texture under `key`, once the whole frame has succeeded.",
        inputs={"color": COLOR},
        parameters={"key": Parameter("history")},
    ),
    "pipeline_output": NodeType(
        "The frame.",
        inputs={"color": FBO},
        parameters={
            "color_content": Parameter(
                "display_linear", choices=("scene_linear", "display_linear", "display_srgb")
            )
        },
    ),
    "output": NodeType(
        "Has its links checked, and publishes nothing.",
        inputs={"color": Socket("fbo", optional=True), "depth": Socket("fbo", optional=True)},
    ),
}
