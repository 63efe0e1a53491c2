"""One renderer's picture of all in a scene that is not geometry: lights, environment, atmosphere and labels.

An update that touches none of it costs one look at where the lights are, and one at which texts are shown.
"""

from collections.abc import Iterable

from deltaview.core.scene.lights import Light
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.text import Text
from deltaview.core.update import lighting
from deltaview.core.update.allocations import Allocation, Allocations, Pictures
from deltaview.core.update.items import RenderObject
from deltaview.core.update.labels import Label, Labels
from deltaview.core.update.legends import Legends
from deltaview.core.update.lettering import ink_on
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan, TextureKey
from deltaview.core.update.watchers import Watchers
from deltaview.errors import LimitError
from deltaview.geometry.source import Source
from deltaview.geometry.stream import Stream
from deltaview.shaders.reloading import ShaderFile
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Texture

_LIGHTING, _TEXT = "lighting", "text"


def picture_of(panorama: Texture) -> TextureKey:
    return TextureKey(panorama.texels, srgb=False, mipmaps=panorama.sampling.mipmaps)


class Scenery:
    wanted = 1
    """As a user of streams and pictures."""

    def __init__(self, scene: Scene, options: Options, residents: Allocations, pictures: Pictures) -> None:
        self.setup = lighting.Setup()
        self.lamps: list[lighting.Lamp] = []
        self.casts = False
        """Whether any lamp has shadows."""
        self.labels: tuple[int, int, TextureKey] | None = None
        """Where their table is in the heap, their number, and their atlas."""
        self._scene, self._residents, self._pictures = scene, residents, pictures
        self._options = options
        self._watchers: Watchers[str] = Watchers()
        self._sources: dict[str, tuple[Source, ...]] = {}
        self._seen: object = None
        self._lights: dict[Object, Light] = {}
        self._lamps: dict[tuple[Object, bytes], lighting.Lamp] = {}
        self._texts: dict[Object, Text] = {}
        self._shown_texts: dict[Object, Label] = {}
        self._places: object = None
        self._constants = b""
        self._legends, self._labels = Legends(), Labels()
        self._held: dict[str, tuple[dict[Stream, Allocation], set[TextureKey]]] = {}

    @property
    def pending(self) -> bool:
        return bool(self._watchers.inbox or self._legends.watchers.inbox) or self._seen != self._settings()

    @property
    def files(self) -> Iterable[ShaderFile]:
        return self._watchers.files

    def update(self, plan: Plan, placed: dict[Object, RenderObject]) -> None:
        """After items are laid out and transforms resolved, and before edits are uploaded."""
        scene, inbox = self._scene, self._watchers.inbox
        afresh = scene.fixtures in inbox or self._seen != self._settings()
        changed = (_LIGHTING, _TEXT) if afresh else self._watchers.notified()
        if afresh:
            self._seen = self._settings()
            self._lights, self._texts = scene.fixtures.of_type(Light), scene.fixtures.of_type(Text)
            self._follow(_TEXT, self._texts.values())
        shown = [obj for obj in self._lights if obj._shown]
        places = shown and (shown, scene.transforms.world[[obj._slot for obj in shown]].tobytes())
        if _LIGHTING in changed or places != self._places:
            self._places = places
            self._light(shown, plan)
        bars = self._legends.update(plan, placed)
        if bars or _TEXT in changed or any(obj in self._texts for obj in plan.restructured if self._texts):
            self._label(afresh, plan)
        inbox.clear()

    def close(self) -> None:
        self._watchers.close()
        self._legends.watchers.close()
        self._held.clear()  # its residents refer back to this

    def _settings(self) -> object:
        """What it follows that is no source."""
        return self._scene.up, self._scene.background, self._options.pixel_ratio

    def _light(self, shown: list[Object], plan: Plan) -> None:
        scene, lights = self._scene, self._lights
        shaders = lighting.shaders_of(scene, lights)
        code = [source for shader in shaders for source in (shader._state, shader._file)]
        self._follow(_LIGHTING, [scene.fixtures, scene.environment, *lights.values(), *code])
        self.setup = lighting.setup_of(scene, lights)
        if len(shown) > lighting.MOST_LIGHTS:
            raise LimitError(f"the scene shows {len(shown):,} lights, and {lighting.MOST_LIGHTS} are allowed")
        known, self._lamps = self._lamps, {}
        for obj in shown:
            world = scene.transforms.world[obj._slot]
            key = obj, world.tobytes()
            kept = lights[obj] not in self._watchers.inbox and known.get(key)
            self._lamps[key] = kept or lighting.Lamp.of(lights[obj], world)
        self.lamps = list(self._lamps.values())
        self.casts = any(lamp.light.shadows for lamp in self.lamps)
        blocks = [shader._state.block for shader in shaders]
        held = self._hold(_LIGHTING, blocks, map(picture_of, self.setup.panoramas), plan)

        def word_of(shader: Shader) -> int:
            return held[shader._state.block].word

        constants = lighting.packed(scene, self.lamps, self.setup, word_of)
        if constants != self._constants:
            plan.lighting = self._constants = constants
            if self.lamps:
                plan.uploaded["lights"] += len(constants)

    def _label(self, afresh: bool, plan: Plan) -> None:
        ink, inbox, labels = ink_on(self._scene.background), self._watchers.inbox, self._labels
        known = {} if afresh else self._shown_texts
        self._shown_texts = {
            obj: known[obj] if obj in known and text not in inbox else Label.of(obj, text, ink)
            for obj, text in self._texts.items()
            if obj._shown
        }
        labels.show(list(self._shown_texts.values()), self._legends.bars(ink), self._options.pixel_ratio)
        table = labels.table
        held = self._hold(_TEXT, [table] if table else [], [labels.picture] if table else [], plan)
        self.labels = (held[table].word, len(table.array), labels.picture) if table else None

    def _follow(self, part: str, sources: Iterable[Source | None]) -> None:
        new = dict.fromkeys(filter(None, sources))
        gone = tuple(source for source in self._sources.get(part, ()) if source not in new)
        self._watchers.follow(part, gone, ())
        self._sources[part] = self._watchers.follow(part, (), tuple(new))

    def _hold(
        self, part: str, streams: Iterable[Stream], pictures: Iterable[TextureKey], plan: Plan
    ) -> dict[Stream, Allocation]:
        """Keep these on the device in place of what this part held before."""
        old_streams, old_pictures = self._held.get(part, ({}, set()))
        held, kept = (
            {stream: self._residents.acquire(stream, self, 1, plan) for stream in streams},
            set(pictures),
        )
        for picture in kept - old_pictures:
            self._pictures.acquire(picture, self, plan)
        for stream in [stream for stream in old_streams if stream not in held]:
            self._residents.release(old_streams[stream], self, 1)
        for picture in old_pictures - kept:
            self._pictures.release(picture, self, plan)
        self._held[part] = held, kept
        return held
