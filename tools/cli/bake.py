"""`deltaview bake`: a file's objects to maps, or to a model that carries them."""

import re
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

import deltaview as dv
from deltaview.errors import FileError, InvalidValueError
from deltaview.geometry.arrays import as_number
from deltaview.tools.bake import KINDS, Job, bake_all
from deltaview.tools.bake.baker import why_not_bakeable
from deltaview.tools.cli import _options
from deltaview.tools.sequences.outputs import check_output

_MAPS, _MODEL = (".png", ".exr"), ".glb"


def command(
    file: Annotated[Path, typer.Argument(help="glTF, GLB, OBJ, PLY, STL or USD.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="PNG or EXR for each object, or a GLB with the maps.")
    ],
    kind: Annotated[str, typer.Option(help=f"{', '.join(KINDS)}, or a Slang file.")] = "ao",
    size: Annotated[str, typer.Option(metavar="N|WxH")] = "1024",
    names: Annotated[
        list[str] | None, typer.Option("--object", help="Repeatable: bake only this object or group.")
    ] = None,
    samples: Annotated[int | None, typer.Option(help="Rays a texel.")] = None,
    seed: int = 0,
    distance: Annotated[float | None, typer.Option(help="How far rays look, in the file's units.")] = None,
    bounces: Annotated[int | None, typer.Option(help="For lightmap; 3 by default.")] = None,
    source: Annotated[
        str | None, typer.Option(help="For normal: the detailed mesh, as a file or an object's name.")
    ] = None,
    uv: Annotated[str | None, typer.Option(help="Bake in uv or uv1, even where it overlaps.")] = None,
    padding: Annotated[int | None, typer.Option(help="Texels around charts; by default, all.")] = None,
    time: Annotated[float, typer.Option(help="Pose the scene at this second.")] = 0.0,
    model: Annotated[Path | None, typer.Option(help="Also save the model, UVs and maps as this GLB.")] = None,
    scheduler: _options.Scheduler = None,
    workers: _options.Workers = 0,
) -> None:
    """Bake ambient occlusion, light or other maps in UV space."""
    pictures, model = _outputs(file, output, model)
    texels = _options.numbers(
        size if re.search(_options.BY, size) else f"{size}x{size}",
        "--size",
        "1024 or 1024x512",
        2,
        _options.BY,
    )
    scene = dv.load(file)
    scene.time = as_number(time, "--time")
    foreign = source is not None and source not in scene and Path(source).suffix != ""
    detail = None if source is None else scene.add(dv.load(source)) if foreign else scene[source]
    job = Job(
        dv.Shader(kind) if kind.lower().endswith(".slang") else kind.lower(),
        texels,
        samples=samples,
        seed=seed,
        distance=distance,
        bounces=bounces,
        source=detail,
        uv=uv,
        padding=padding,
    )
    if job.kind == "normal" and source is None and not names:
        raise InvalidValueError("a normal map needs --source, the detailed mesh, or --object, the coarse one")
    objects = _chosen(scene, names, set(detail.subtree() if detail else ()), file)
    paths, maps = _paths(pictures, objects) if pictures else {}, {}
    streams = [set(obj.geometry or ()) for obj in objects]
    with closing(bake_all(scene, objects, job, scheduler=scheduler, workers=workers)) as results:
        for obj, baked in results:
            if model:
                maps[obj] = baked  # shown only once all are baked, or one map would light the next
            if paths:
                baked.save(paths[obj])
                print(f"Wrote {paths[obj]}")
    if model:
        for obj, baked in maps.items():
            baked.apply(obj)
        if detail and foreign:
            scene.remove(detail)
        dv.save(scene, model)
        print(f"Wrote {model}")
    elif streams != [set(obj.geometry or ()) for obj in objects]:
        message = (
            f"{file} has no UVs that fit these maps; save the model with its new ones by --model OUT.glb"
        )
        warnings.warn(message, dv.ContentWarning, stacklevel=1)


def _outputs(file: Path, output: Path, model: Path | None) -> tuple[Path | None, Path | None]:
    """Where maps and the model go. Raises now what would otherwise go wrong after the bake."""
    pictures = output if output.suffix.lower() in _MAPS else None
    if pictures:
        check_output(pictures, ())
    elif output.suffix.lower() != _MODEL:
        raise FileError(f"cannot write {output}: its name must end in one of {', '.join([*_MAPS, _MODEL])}")
    elif model:
        raise InvalidValueError(f"{output} is the model; with --model, -o names the maps")
    model = model if pictures else output
    if model and (model.suffix.lower() != _MODEL or model.is_dir()):
        raise FileError(f"cannot write {model}: a model must be a file whose name ends in {_MODEL}")
    if model and model.resolve() == file.resolve():
        raise FileError(
            f"cannot write {model}: it is the input, and a saved model may hold less than it does"
        )
    return pictures, model


def _chosen(scene: dv.Scene, names: list[str] | None, spared: set[dv.Object], file: Path) -> list[dv.Object]:
    """Objects that a file draws, but that cannot be baked, are named in a warning."""
    among = dict.fromkeys(obj for name in names for obj in scene[name].subtree()) if names else scene.objects
    reasons = {obj: why_not_bakeable(obj) for obj in among if obj.geometry is not None and obj not in spared}
    skipped = [f"{obj.label} ({reason})" for obj, reason in reasons.items() if reason]
    if len(skipped) == len(reasons):
        raise InvalidValueError(f"{file} has nothing to bake{': ' * bool(skipped)}{', '.join(skipped[:8])}")
    if skipped:
        message = f"{len(skipped)} of the objects cannot be baked: {', '.join(skipped[:8])}"
        warnings.warn(message, dv.ContentWarning, stacklevel=1)
    return [obj for obj, reason in reasons.items() if not reason]


def _paths(output: Path, objects: list[dv.Object]) -> dict[dv.Object, Path]:
    """With several objects, each one's name follows the stem, and then its id unless the name is unique."""
    if len(objects) == 1:
        return {objects[0]: output}
    names = {obj: "_".join(re.findall(r"\w+", obj.name or ""))[:48] for obj in objects}
    uses = Counter(name.casefold() for name in names.values())
    return {
        obj: output.with_stem(
            f"{output.stem}-{name}" + f"-{obj.id}" * (not name or uses[name.casefold()] > 1)
        )
        for obj, name in names.items()
    }
