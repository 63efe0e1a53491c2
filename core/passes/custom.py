"""The kinds of pass that users write in Slang. The built-in passes are written with them too."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from deltaview.core.graph.base import Pass, PassStep
from deltaview.core.graph.declarations import Sockets
from deltaview.core.graph.glue import Glue, glue_for
from deltaview.core.graph.resources import DEPTH_FORMAT, INTEGER_FORMATS, Spec
from deltaview.errors import ContentWarning, FileError, GraphError, InvalidTypeError, ShaderError
from deltaview.files import FileWatch
from deltaview.geometry.descriptor import slang_source
from deltaview.shaders.compiler import Module, SlangSource, compile_slang
from deltaview.shaders.library import LIBRARY
from deltaview.shaders.shader import Shader, state_of
from deltaview.shaders.texture import Sampling

if TYPE_CHECKING:
    from deltaview.core.gpu.commands import Images
    from deltaview.core.passes.context import PassContext

_KERNEL = """import pass;
import user;
[shader("compute")] [numthreads({group})]
void main(uint3 id: SV_DispatchThreadID)
{{
    Texel at = {{ {index}, pass._extent }};
    if (all(at.index < at.size))
        {statement};
}}
"""


class SlangPass(Pass, abstract=True):
    """Its code imports `pass`, and finds each linked socket and each parameter there as `pass.<name>`."""

    source: ClassVar[str | os.PathLike[str]]
    """Slang, or its path. A file is read when an instance is first used, and again when it is edited."""
    live_parameters = True

    def prepare(self, step: PassStep, resources: Sequence[Spec]) -> None:
        self._compiled(step, resources)

    def traces(self, step: PassStep, resources: Sequence[Spec]) -> bool:
        return any(module.traces for module in self._compiled(step, resources)[1])

    @property
    def files(self) -> list[Path]:
        return [*_source_file(self), *self._watch.stamps]

    def poll(self) -> None:
        """An error is a warning, given once."""
        if not (self._modules and self._watch.stamps and self._watch.changed()):
            return
        try:
            text = self._read()
            modules = {glue: self._build(text, glue) for glue in self._modules}
        except (ShaderError, FileError) as error:
            self.error = str(error)
            warnings.warn(f"{error}\nThe last good version is drawn.", ContentWarning, stacklevel=2)
        else:
            self._text, self._modules, self.error = text, modules, None
            self.reloads += 1

    def __getstate__(self) -> dict[str, Any]:
        """A copy carries its source along, but no compiled code."""
        return {**vars(self), "_text": self._text, "_modules": {}, "_watch": FileWatch()}

    def _compiled(self, step: PassStep, resources: Sequence[Spec]) -> tuple[Glue, tuple[Module, ...]]:
        glue = glue_for(step, resources, stores=isinstance(self, ComputePass))
        if glue.source not in self._modules:
            try:
                self._modules[glue.source] = self._build(self._text, glue.source)
            except ShaderError as error:
                del self._text  # so that a corrected file is read
                raise ShaderError(f"{step.name}: {error}") from None
        return glue, self._modules[glue.source]

    def _read(self) -> SlangSource:
        self._watch.add(_source_file(self))
        return SlangSource.of(slang_source(_source_of(self)))

    def _build(self, text: SlangSource, glue: str) -> tuple[Module, ...]:
        modules = self._compile(text, SlangSource(glue))
        self._watch.add(path for module in modules for path in module.files)
        return modules

    def _compile(self, text: SlangSource, glue: SlangSource) -> tuple[Module, ...]:
        raise NotImplementedError

    def _bound(self, context: "PassContext") -> "tuple[tuple[Module, ...], Images, int]":
        """Its modules, its images, and the address of its block."""
        bindings, resources = context.step.bindings, context.resources
        context.drawing.choices.is_animated = True
        glue, modules = self._compiled(context.step, resources.graph.resources)
        images: dict[int, Any] = {slot: context.image(name) for slot, name in glue.stored.items()}
        for slot, name in glue.sampled.items():
            image, held = context.image(name), bindings[name].main
            smooth = (
                held and held.filter != "nearest" and image.format not in (DEPTH_FORMAT, *INTEGER_FORMATS)
            )
            images[slot] = image, Sampling("linear" if smooth else "nearest")
        words = {}
        for name in glue.buffers:
            held = bindings[name].buffer
            assert held is not None
            buffer, length = resources.buffer(held.resource)
            words[name] = buffer.address, length // 4, 0
            context.commands.reaches(buffer, writes=name in self.outputs)
        layout = modules[0].struct("passBlockLayout")
        block = context.block(
            lambda: layout.pack(**words, **{name: getattr(self, name) for name in glue.numbers})
        )
        return modules, images, block

    @cached_property
    def _text(self) -> SlangSource:
        return self._read()

    @cached_property
    def _watch(self) -> FileWatch:
        return FileWatch()

    @cached_property
    def _modules(self) -> dict[str, tuple[Module, ...]]:
        """By the glue that they were compiled with, which follows links and formats."""
        return {}


class ComputePass(SlangPass, abstract=True):
    """Runs `void compute(Texel at)`, which may read and write its outputs anywhere. They start as zero.

    There is a thread for each pixel of the first output image, or else of the frame.
    """

    threads: ClassVar[int | None] = None
    """If set, that many threads run instead, numbered by `at.index.x`."""
    attachments = ("color",)
    clears = False

    def record(self, context: "PassContext") -> None:
        (module,), images, block = self._bound(context)
        sizes = [context.image(name).extent[:2] for name in self.outputs if context.step.bindings[name].color]
        width, height = (
            (sizes[0] if sizes else context.resources.size) if self.threads is None else (self.threads, 1)
        )
        threads = (width, height) if self.threads is None else width
        constants = context.drawing.cache.tlas.constants
        context.commands.dispatch(module, threads, constants, images, _block=block, _extent=(width, height))
        context.commands.mark(context.step.name)

    def _statement(self) -> str:
        return "compute(at)"

    def _compile(self, text: SlangSource, glue: SlangSource) -> tuple[Module, ...]:
        tiled = self.threads is None
        group, index = ("8, 8, 1", "int2(id.xy)") if tiled else ("GROUP, 1, 1", "int2(threadNumber(id), 0)")
        main = _KERNEL.format(group=group, index=index, statement=self._statement())
        return (compile_slang(SlangSource(main), "main", {"user": text, "pass": glue}),)


class FullScreenPass(ComputePass, abstract=True):
    """Fills its first output with `float4 shade(Texel at)`, in compute. If `in_place`, it may read that."""

    inputs: ClassVar[Sockets] = {"input_res": "fbo"}
    outputs: ClassVar[Sockets] = {"output_res": "fbo"}

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        cls.overwrites = vars(cls).get("overwrites", not cls.in_place and len(cls.outputs) == 1)

    def _statement(self) -> str:
        return f"pass.{next(iter(self.outputs))}[at.index] = shade(at)"


class RasterPass(SlangPass, abstract=True):
    """Draws triangles of its own with `vertexMain` and `fragmentMain`, at one sample for each pixel.

    Its colour outputs are the fragment's targets, in order. With a depth among its outputs, the greater wins.
    """

    inputs: ClassVar[Sockets] = {"input_res": "fbo"}
    outputs: ClassVar[Sockets] = {"output_res": "fbo"}
    in_place = {"output_res": "input_res"}
    vertices: ClassVar[int] = 3
    instances: ClassVar[int] = 1
    blends: ClassVar[bool] = False
    """Whether its premultiplied colour goes over what is there, leaving the depth as it is."""

    def record(self, context: "PassContext") -> None:
        (vertex, fragment), images, block = self._bound(context)
        outputs, commands = [context.step.bindings[name] for name in self.outputs], context.commands
        colors = [context.target(binding.color) for binding in outputs if binding.color]
        depths = [context.target(binding.depth) for binding in outputs if binding.depth]
        sizes = {target.image.size for target in colors + depths}
        if len(sizes) != 1 or len(depths) > 1 or any(binding.buffer for binding in outputs):
            raise GraphError(
                f"{context.step.name}: a raster pass writes images of one size, and at most one depth"
            )
        (size,), constants = sizes, context.drawing.cache.tlas.constants
        with commands.rendering(size, colors, *depths[:1]):  # type: ignore[arg-type]
            commands.use(
                vertex, fragment, constants, images, self.blends, not self.blends, _block=block, _extent=size
            )
            commands.draw(self.vertices, self.instances)
        commands.mark(context.step.name)

    def _compile(self, text: SlangSource, glue: SlangSource) -> tuple[Module, ...]:
        return tuple(compile_slang(text, entry, {"pass": glue}) for entry in ("vertexMain", "fragmentMain"))


class ScenePass(Pass, abstract=True):
    """Draws every object with one shader in place of its own. That shader's requirements join theirs.

    Give it a `dv.Shader`, or subclass it with a `source`. A `Parameter` sets the shader's of the same name.
    """

    inputs: ClassVar[Sockets] = {"input_res": "fbo"}
    outputs: ClassVar[Sockets] = {"output_res": "fbo"}
    in_place = {"output_res": "input_res"}
    source: ClassVar[str | os.PathLike[str]]
    clear: ClassVar[tuple[float, ...] | None] = None
    """Linear RGBA for an untouched colour, in place of the scene's background."""
    samples: ClassVar[int | None] = None
    """In place of the FBO's. With 1, values are those at the pixel's centre, never averaged."""
    live_parameters = True
    reach = 0

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        if cls.record is ScenePass.record:  # its source is a surface shader, which reads no image
            cls.reach = 0

    def __init__(self, shader: Shader | None = None, /, **parameters: object) -> None:
        if not isinstance(shader, Shader | None):
            raise InvalidTypeError(f"a ScenePass draws with a dv.Shader, not {shader!r}")
        super().__init__(**parameters)
        self._shader = shader
        self._version_sent = -1

    @property
    def shader(self) -> Shader:
        self._shader = self._shader or Shader(_source_of(self))
        if self._version_sent != self.version:
            for name in self.parameters:
                setattr(self._shader, name, getattr(self, name))
            self._version_sent = self.version
        return self._shader

    @property
    def shaders(self) -> tuple[Shader, ...]:
        return (self.shader,)

    @property
    def files(self) -> list[Path]:
        return [*_source_file(self), *(state_of(self._shader).program.files if self._shader else ())]

    def prepare(self, step: PassStep, resources: Sequence[Spec]) -> None:
        state_of(self.shader).program.stage("draw", "vertexMain").wait()

    def record(self, context: "PassContext") -> None:
        drawing, (output, *_) = context.drawing, self.outputs
        samples = context.commands.device.nearest_samples(self.samples or context.samples(output))
        drawing.color(*context.targets(output, self.clear), samples, drawing.batches(self.shader))


def _source_file(action: SlangPass | ScenePass) -> list[Path]:
    """Its source, if that is a file of the user's."""
    source = slang_source(action.source) if hasattr(action, "source") else None
    return [source] if isinstance(source, Path) and not source.is_relative_to(LIBRARY) else []


def _source_of(action: SlangPass | ScenePass) -> str | os.PathLike[str]:
    if not hasattr(action, "source"):
        raise InvalidTypeError(f"{type(action).__name__} needs a `source`: Slang, or its path")
    return action.source
