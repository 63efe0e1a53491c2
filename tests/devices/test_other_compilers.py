"""Shaders and pipelines through the compilers of devices that are not here: AMD's, and MoltenVK's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pipeline_log
import pytest
import tour

from deltaview.core.gpu import device
from deltaview.shaders.compiler import SlangSource, compile_slang
from deltaview.shaders.spirv import instructions

pytestmark = pytest.mark.system

ACCESS_CHAINS, POINTER_CASTS = (65, 66, 67, 70), (117, 124)
DECORATE, BUILT_IN, DRAW_INDEX = 71, 11, 4426
CAST_OF_A_VALUE = re.compile(r"reinterpret_cast<ulong>\([\w.>-]+\[")
UNTRANSLATABLE = (
    "64-bit atomics",  # MoltenVK does not offer them, so the compute rasteriser is never used there
    "binding_stride",  # the table of indexed textures, which is never used on MoltenVK
    "buffer packing case",  # Debian 12's SPIRV-Cross takes a pointer to a vector for several pointers
)
CASTING = """struct Arguments { uint* words; uint at; }
[vk::push_constant] ConstantBuffer<Arguments> arguments;
[shader("compute")] [numthreads(1, 1, 1)] void main() { *(float4*)(arguments.words + arguments.at) = 1; }
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the pipelines of the tour and, if they were logged, of all other tests."""
    folder = tmp_path_factory.mktemp("pipelines")
    if logged := os.environ.get("DELTAVIEW_TEST_PIPELINES"):
        for pattern in ("[!.]*.pipeline", "[!.]*.spv"):  # in this order: other tests still add to them
            for path in Path(logged).glob(pattern):
                shutil.copy(path, folder)
    with pytest.MonkeyPatch.context() as patch, pipeline_log.logging_pipelines(folder):
        patch.setattr(device, "_devices", {})  # so that all are built anew
        tour.pictures()
    return folder


@pytest.mark.parametrize("family", ["navi21", "polaris10"])
def test_amd_s_compiler_builds_every_pipeline(built, family):
    """RADV's null device has no memory and draws nothing, but its compiler and its limits are real."""
    (driver,) = Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json")
    environment = {"RADV_FORCE_FAMILY": family, "DELTAVIEW_DEVICE": "", "MESA_SHADER_CACHE_DISABLE": "true"}
    environment |= dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), str(driver))
    command = [sys.executable, pipeline_log.__file__, built]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0 and not re.search("VUID|ERROR", result.stderr), result.stderr
    count, name = result.stdout.split(maxsplit=1)
    assert int(count) == len(list(built.glob("*.pipeline"))) > 30
    assert family in name.lower()


def metal_faults(code):
    listing = [(opcode, rest) for _, opcode, rest in instructions(np.frombuffer(code, np.uint32).tolist())]
    chains = {rest[1] for opcode, rest in listing if opcode in ACCESS_CHAINS}
    if any(opcode in POINTER_CASTS and rest[2] in chains for opcode, rest in listing):
        yield "it casts a pointer sum"
    if any(opcode == DECORATE and rest[1:] == [BUILT_IN, DRAW_INDEX] for opcode, rest in listing):
        yield "it uses SV_DrawIndex"
    assert shutil.which("spirv-cross"), "apt install spirv-cross"
    result = subprocess.run(
        ["spirv-cross", "--msl", "--msl-version", "30000", "-"], input=code, capture_output=True
    )
    if result.returncode and not any(known in result.stderr.decode() for known in UNTRANSLATABLE):
        yield result.stderr.decode()
    if CAST_OF_A_VALUE.search(result.stdout.decode()):
        yield "its translation casts a value to a pointer"


def test_spirv_cross_translates_every_module_rightly(built):
    assert "it casts a pointer sum" in metal_faults(compile_slang(SlangSource(CASTING), "main").code)
    faults = {path.name: list(metal_faults(path.read_bytes())) for path in built.glob("*.spv")}
    assert len(faults) > 20 and not {name: found for name, found in faults.items() if found}
