"""`deltaview doctor`: the devices, and what is missing."""

import os
import re
from importlib import metadata
from typing import Annotated

import typer

import deltaview as dv
from deltaview.errors import DeviceError
from deltaview.shaders import disk_cache
from deltaview.shaders.compiler_pool import compiler_library

_REQUIREMENT = re.compile(r"([\w.-]+).*extra == .(\w+).")


def command(
    validation: Annotated[
        bool, typer.Option(help="Also require the validation layer, as the tests do.")
    ] = False,
) -> None:
    """List the Vulkan devices, draw a test frame, and say what is missing."""
    from deltaview.core.gpu import instance

    for adapter in instance.adapters(os.getpid()):
        lacks = f"; lacks {', '.join(adapter.missing)}" if adapter.missing else ""
        print(f"device {adapter.index}: {adapter.name} ({adapter.kind}, Vulkan {adapter.version}{lacks})")
        for shortfall in () if adapter.missing else adapter.shortfalls:
            print(f"  {shortfall}")
    layer = instance.VALIDATION_LAYER in instance.layers()
    print(f"validation layer: {'installed' if layer else 'not installed (only the tests need it)'}")
    print(f"shader compiler: {compiler_library().name}")
    print(f"shader cache: {disk_cache.folder()}")
    for extra, packages in _missing_extras().items():
        print(
            f"extra '{extra}': lacks {', '.join(packages)}; pip install '.[{extra}]' in the checkout adds it"
        )
    if validation and not layer:
        raise DeviceError("the Vulkan validation layer is not installed")
    with dv.Renderer(dv.Scene(background="lime"), (4, 4), samples=1) as renderer:
        if (pixel := renderer.render(dv.Camera()).pixels[0, 0].tolist()) != [0, 255, 0, 255]:
            raise DeviceError(f"{renderer.device} drew {pixel} for green")
        print(f"drew a frame on {renderer.device}; DELTAVIEW_DEVICE picks another by index or name")


def _missing_extras() -> dict[str, list[str]]:
    missing: dict[str, list[str]] = {}
    for distribution in metadata.distributions(name="deltaview"):
        for package, extra in _REQUIREMENT.findall("\n".join(distribution.requires or ())):
            if extra not in ("test", "lint") and not any(metadata.distributions(name=package)):
                missing.setdefault(extra, []).append(package)
        break
    return missing
