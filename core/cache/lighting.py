"""What every stage that shades is compiled, specialised and bound with."""

from typing import NamedTuple

from deltaview.core.cache.images import Textures
from deltaview.core.gpu.commands import Images
from deltaview.core.gpu.resources import Image
from deltaview.core.update.lighting import Setup, key_of
from deltaview.shaders.kinds import Linked

SHADOW_MAP, _PANORAMAS = 14, (15, 16)  # bindings


class Lighting(NamedTuple):
    linked: Linked
    constants: dict[str, int]
    images: Images

    @staticmethod
    def of(setup: Setup, textures: Textures, shadow_map: Image | None) -> "Lighting":
        panoramas = [(textures.image(key_of(each)), each.sampling) for each in setup.panoramas]
        images: Images = {
            SHADOW_MAP: shadow_map or textures.blank,
            **dict.fromkeys(_PANORAMAS, textures.blank),
            **dict(zip(_PANORAMAS, panoramas, strict=False)),
        }
        return Lighting(setup.linked, dict(setup.constants) | {"HAS_SHADOWS": shadow_map is not None}, images)
