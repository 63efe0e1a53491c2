"""MTL libraries: Phong materials, and their common physically based extension, as parameters of `PBR`."""

import re
from pathlib import Path

import numpy as np

from deltaview.core.formats.common.images import decoded
from deltaview.core.formats.common.materials import FileMaterial, UnsupportedError, fraction, srgb
from deltaview.core.formats.common.reading import Reading
from deltaview.core.formats.common.texels import TextureChannel, packed
from deltaview.core.formats.common.text import as_text
from deltaview.shaders.texture import Texture

MAPS = {
    "map_kd": "color_map",
    "map_ke": "emissive_map",
    "norm": "normal_map",
    "map_kn": "normal_map",
    "bump": "bump_map",
    "map_bump": "bump_map",
    "map_d": "opacity",
    "map_pr": "roughness",
    "map_pm": "metallic",
}
_CHANNELS = {"r": 0, "g": 1, "b": 2, "m": 3}
_LINEAR_FROM_XYZ = np.array(
    [(3.2406, -1.5372, -0.4986), (-0.9689, 1.8758, 0.0415), (0.0557, -0.2040, 1.0570)]
)
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OPTION = re.compile(
    rf"(?<!\S)-(?:(o|s|t|mm|bm|boost|texres)((?:\s+{_NUMBER}(?!\S)){{1,3}})"
    r"|(blend[uv]|cc|clamp|imfchan|type)\s+(\S+))"
)
_TRAILING_COMMENT = re.compile(r"\s+#\s.*")
"""With a space after it, since 3ds Max has names such as `Material #25`."""


class MaterialLibrary:
    """The materials of all the files that `mtllib` statements name."""

    def __init__(self, reading: Reading, statements: list[str], used: set[str]) -> None:
        self._reading = reading
        self._sources: dict[str, tuple[Path, dict[str, str]]] = {}
        self._materials: dict[str, FileMaterial] = {}
        self._complete = bool(statements)
        for statement in dict.fromkeys(statements):
            whole = reading.beside(statement.strip('"'))  # one name with spaces, or several names
            paths = [whole] if whole else [reading.beside(name) for name in statement.split()]
            if not all(paths):
                self._complete = False
                reading.warn(f"the material library {statement!r} is not a file on this machine")
            for path in filter(None, paths):
                self._parse(path)
        if not self._sources and used and (namesake := reading.beside(f"{reading.path.stem}.mtl")):
            self._parse(namesake)  # the two files were renamed together, or `mtllib` was left out
        folded = {name.casefold(): source for name, source in self._sources.items()}
        for name in used - self._sources.keys():
            if source := folded.get(_TRAILING_COMMENT.sub("", name).casefold()):
                self._sources[name] = source
        images = [
            reading.beside(_reference(source[key])[0], folder)
            for name, (folder, source) in self._sources.items()
            for key in MAPS
            if name in used and key in source
        ]
        self._images = decoded(reading, {path: reading.contents(path) for path in images if path})

    def __getitem__(self, name: str) -> FileMaterial:
        if name not in self._materials:
            with FileMaterial(self._reading, repr(name)) as material:
                self._materials[name] = material
                if name in self._sources:
                    self._fill(material, *self._sources[name])
                elif self._complete and name.strip("()").lower() not in ("", "null", "none", "default"):
                    raise UnsupportedError("no material library defines it")
        return self._materials[name]

    def _parse(self, path: Path) -> None:
        source: dict[str, str] = {}
        for line in as_text(self._reading.contents(path)).splitlines():
            keyword, rest, *_ = *_TRAILING_COMMENT.sub("", line).split(None, 1), "", ""
            if keyword.lower() == "newmtl":
                source = {}
                self._sources.setdefault(rest.strip(), (path.parent, source))
            else:
                source[keyword.lower()] = rest.strip()

    def _fill(self, material: FileMaterial, folder: Path, source: dict[str, str]) -> None:
        maps, options = dict[str, Texture | None](), dict[str, dict[str, str]]()
        for key, slot in MAPS.items():
            if key in source:
                file, options[slot] = _reference(source[key])
                maps[slot] = self._texture(material, folder, file, options[slot])
        for name in ("color_map", "emissive_map"):
            if (image := maps.get(name)) and _range(options[name]) != (1, 0):
                colors = (TextureChannel(image, n, *_range(options[name])) for n in range(3))
                maps[name] = packed([*colors, TextureChannel(image, 3)])
        color, glow = _numbers(source, "kd", 3, 1.0), _numbers(source, "ke", 3, 0.0)
        if 2 < max(color) <= 255 and not any(part % 1 for part in color):
            color = tuple(part / 255 for part in color)
        shine = max(_numbers(source, "ns", 1, 30.0)[0], 0.0)
        matte = ("ks" in source and not any(_numbers(source, "ks", 3, 0.0))) or source.get("illum") in (
            "0",
            "1",
        )
        clear = _numbers(source, "tr", 1, 0.0)[0] % 1  # some exporters write 1 for opaque
        if maps.get("color_map") and not any(color):  # black stands for "see the map"
            color = (1.0, 1.0, 1.0)
        parameters, material.map_replaces_colors = material.parameters, bool(maps.get("color_map"))
        parameters |= {name: texture for name, texture in maps.items() if name.endswith("_map")}
        parameters |= {
            "color": (*color, fraction(_numbers(source, "d", 1, 1 - clear)[0])),
            "emissive": (1.0, 1.0, 1.0) if maps.get("emissive_map") and not any(glow) else glow,
            "roughness": fraction(_numbers(source, "pr", 1, 1.0 if matte else (2 / (shine + 2)) ** 0.25)[0]),
            "metallic": fraction(_numbers(source, "pm", 1, 0.0)[0]),
            "specular": float(not matte or "pr" in source or "map_pr" in source),
            "clearcoat": fraction(_numbers(source, "pc", 1, 0.0)[0]),
            "clearcoat_roughness": fraction(_numbers(source, "pcr", 1, 0.0)[0]),
        }
        if bump := maps.get("bump_map"):
            kind = "normal" if "imfchan" not in options["bump_map"] and _holds_normals(bump) else "bump"
            strength = float(options["bump_map"].get("bm", "1").split()[0])
            if kind == "bump":
                heights = _scalar(bump, options["bump_map"], 0)
                bump = (
                    packed([TextureChannel(bump, heights.number), None, None, None])
                    if heights.number
                    else bump
                )
                strength *= heights.scale
            parameters |= {"bump_map": None, f"{kind}_map": bump, f"{kind}_scale": strength}
        if mask := maps.get("opacity"):
            base = maps.get("color_map")
            alpha = _scalar(mask, options["opacity"], 3 if mask.texels.translucent else 0)
            parameters["color_map"] = packed(
                [*(TextureChannel(base, n) if base else None for n in range(3)), alpha]
            )
        factors = {
            name: _scalar(image, options[name], 0)
            for name in ("roughness", "metallic")
            if (image := maps.get(name))
        }
        if factors:
            parameters |= dict.fromkeys(factors, 1.0)
            parameters["metallic_roughness_map"] = packed(
                [None, factors.get("roughness"), factors.get("metallic"), None]
            )

    def _texture(
        self, material: FileMaterial, folder: Path, name: str, options: dict[str, str]
    ) -> Texture | None:
        path = self._reading.beside(name, folder)
        image = material.usable(self._images[path] if path else None, repr(name))
        x, y, *_ = *map(float, options.get("s", "").split()), 1.0, 1.0
        u, v, *_ = *map(float, options.get("o", "").split()), 0.0, 0.0
        wrap = "clamp" if options.get("clamp") == "on" else "repeat"
        return image and Texture(
            image, wrap=wrap, transform=(x, 0, u, 0, y, 1 - y - v)
        )  # OBJ's v runs upwards


def _reference(statement: str) -> tuple[str, dict[str, str]]:
    """The file name, which may hold spaces, and the options before or after it."""
    options = {found[1] or found[3]: found[2] or found[4] for found in _OPTION.finditer(statement)}
    return _OPTION.sub("", statement).strip().strip('"'), options


def _range(options: dict[str, str]) -> tuple[float, float]:
    """What `-mm` multiplies a map by, and then adds."""
    given = [*map(float, options.get("mm", "0").split()), 1.0]
    return given[1], given[0]


def _scalar(texture: Texture, options: dict[str, str], usual: int) -> TextureChannel:
    return TextureChannel(texture, _CHANNELS.get(options.get("imfchan", ""), usual), *_range(options))


def _numbers(source: dict[str, str], key: str, count: int, default: float) -> tuple[float, ...]:
    """`count` numbers; one stands for all. Exporters print NaN for what was never set."""
    text = source.get(key, str(default)).partition("#")[0]
    text = text if "." in text else re.sub(r"(?<=\d),(?=\d)", ".", text)  # decimal commas
    if re.match(r"(?i)[-+\d.\s]*(nan|inf|(?<=1\.)#[A-Z])", source.get(key, "")):
        return (default,) * count
    words = text.removeprefix("-halo").removeprefix("xyz").split()
    if not words or not all(re.fullmatch(_NUMBER, word) for word in words):
        raise UnsupportedError(f"its {key.capitalize()} is {source[key]!r}, not plain numbers")
    numbers = tuple(map(float, words[:count] if len(words) >= count else words[:1] * count))
    return srgb((_LINEAR_FROM_XYZ @ numbers).tolist()) if count == 3 and text.startswith("xyz") else numbers


def _holds_normals(texture: Texture) -> bool:
    """Blender and others put normal maps in the bump slot. Heights are grey; normals are blue."""
    red, _, blue, _ = np.mean(texture.pixels[::8, ::8], axis=(0, 1))
    return bool(blue > 1.3 * red)
