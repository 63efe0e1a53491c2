"""The kinds of record for shaders, textures, lights, text and environments."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deltaview import shaders
from deltaview.core.formats.common.reading import DamagedError
from deltaview.core.formats.dv import slang
from deltaview.core.formats.dv.attributes import assign, constructed, names_of, read_off, refuse_paths
from deltaview.core.formats.dv.geometries import made_plainly
from deltaview.core.formats.dv.unpacking import unpacked
from deltaview.core.formats.dv.values import NEWER, Decoder, Encoder, Fields, Kind, UnstorableError
from deltaview.core.scene.axes import Axes
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.lights import AreaLight, DirectionalLight, PointLight, SpotLight
from deltaview.core.scene.text import Text
from deltaview.shaders.description import describe
from deltaview.shaders.palettes import Palette, palette_from, palette_of
from deltaview.shaders.shader import BuiltIn, Shader
from deltaview.shaders.state import CHOICES
from deltaview.shaders.texture import Texels, Texture, Volume


class FontFile(NamedTuple):
    path: str


def _shader(shader: Shader, encoder: Encoder) -> Fields:
    own: type = type(shader)
    description, kind = describe(shader), _stock_class(own)
    encoder.wanted_streams |= dict.fromkeys(
        description.streams.get(name, name) for name in description.inputs
    )
    if kind is None:
        fields: Fields = {"source": description.source}
    else:  # `Vectors` has no `stream` to read, but is fed from it
        settings = {name: getattr(shader, name) for name in names_of(kind) if hasattr(shader, name)}
        if callable(settings.get("cmap")):
            settings["cmap"] = palette_of(settings["cmap"])
        if isinstance(names := settings.get("categories"), Mapping):
            settings["categories"] = list(names.items())
        fields = {"built_in": kind.__name__, **({"settings": settings} if settings else {})}
    optional = {
        "parameters": description.values,
        "feed": description.streams,
        "layered": description.is_layered,
    }
    return fields | {name: value for name, value in optional.items() if value}


@functools.cache
def _stock_class(kind: type) -> type | None:
    """The built-in shader that it is, or that it is a subclass of."""
    stock = (each for each in kind.__mro__ if issubclass(each, BuiltIn) and each is not BuiltIn)
    return next((each for each in stock if getattr(shaders, each.__name__, None) is each), None)


def _made_shader(fields: Fields, decoder: Decoder) -> Shader:
    if "source" in fields:
        shader = Shader(slang.source_of(fields["source"]))
    else:
        kind, settings = getattr(shaders, fields["built_in"], None), fields.get("settings", {})
        if not (isinstance(kind, type) and issubclass(kind, BuiltIn)):
            raise DamagedError(f"there is no built-in shader {fields['built_in']!r}{NEWER}")
        if isinstance(settings.get("categories"), list | tuple):
            settings["categories"] = dict(settings["categories"])
        shader = assign(constructed(kind, settings), settings)
    if values := fields.get("parameters"):
        known = describe(shader).parameters
        refuse_paths(values, [name for name in values if name in known and known[name].type == "Texture"])
        assign(shader, values, also=known.keys() | CHOICES.keys())
    if fields.get("layered"):  # the pass that it waited for is the renderer's, and is not in the file
        shader.only_with(shaders.Unlit())
    return shader.feed(**fields["feed"]) if "feed" in fields else shader


def _texture(texture: Texture, encoder: Encoder) -> Fields:
    sampling = texture.sampling
    return {
        "image": texture.texels,
        "wrap": (sampling.wrap_u, sampling.wrap_v),
        "filter": sampling.filter,
        "mipmaps": sampling.mipmaps,
        "uv": texture.uv,
        "transform": texture.transform,
    }


def _volume(volume: Volume, encoder: Encoder) -> Fields:
    return {"values": volume.values, "filter": volume.sampling.filter}


def _image(fields: Fields, decoder: Decoder) -> Texture:
    """Textures that are made from this one share its pixels."""
    refuse_paths(fields, ["pixels"])
    return Texture(fields["pixels"])


def _environment(fields: Fields, decoder: Decoder) -> Any:
    if not (isinstance(fields["source"], str) and fields["source"] == "studio"):
        refuse_paths(fields, ["source"])
    return assign(constructed(Environment, fields), fields)


def _settings(kind: type) -> Kind:
    def fields(thing: object, encoder: Encoder) -> Fields:
        found = read_off(thing, kind)
        return found | {"font": _font_file(found["font"])} if found.get("font") else found

    return Kind(kind.__name__, kind, fields, _environment if kind is Environment else made_plainly(kind))


_font_file = functools.lru_cache(maxsize=64)(FontFile)  # one for each path, and so one record


def _font(font: FontFile, encoder: Encoder) -> Fields:
    try:
        return {"contents": np.frombuffer(Path(font.path).read_bytes(), np.uint8)}
    except OSError as error:
        raise UnstorableError(f"the font {font.path} ({error.strerror})") from error


def _unpacked_font(fields: Fields, decoder: Decoder) -> Path:
    return unpacked({"font": fields["contents"].tobytes()}) / "font"


KINDS = [
    slang.KIND,
    Kind("Shader", Shader, _shader, _made_shader),
    Kind("Texture", Texture, _texture, made_plainly(Texture)),
    Kind("Image", Texels, lambda texels, _: {"pixels": texels.array}, _image),
    Kind(
        "Palette",
        Palette,
        lambda p, _: {"colors": p.colors, "listed": p.listed},
        lambda fields, _: palette_from(**fields),
    ),
    Kind("Volume", Volume, _volume, made_plainly(Volume)),
    Kind("Font", FontFile, _font, _unpacked_font),
    *map(_settings, (DirectionalLight, PointLight, SpotLight, AreaLight, Text, Axes, Environment)),
]
