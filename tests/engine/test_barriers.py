"""The barrier check, which runs in every test: it must notice each barrier that goes missing."""

import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import FLAT

import deltaview as dv
from deltaview.core.gpu.accesses import Mode, accesses_of
from deltaview.core.gpu.hazards import Hazards
from deltaview.core.gpu.instance import validation_messages
from deltaview.shaders import Lambert, Unlit
from deltaview.shaders.compiler import SlangSource, compile_slang

KERNEL = """import deltaview;
struct Pair { uint* source; float4* target; }
struct Arguments { uint count; uint* unused; Pair pair; uint* counter; }
[vk::push_constant] ConstantBuffer<Arguments> arguments;
[vk::binding(26)] RWTexture2D<float4> picture;

[noinline] void put(Pair pair, uint i) { pair.target[i] = *pointerAt<float4>(pair.source, 4 * i); }

[shader("compute")] [numthreads(1, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    put(arguments.pair, id.x);
    InterlockedAdd(arguments.counter[0], frame.heap[id.x]);
    picture[id.xy] = 1;
}
"""


@pytest.fixture(autouse=True)
def _checked_even_without_the_validation_layer(monkeypatch):
    monkeypatch.setattr("deltaview.core.gpu.queue.validating", lambda: True)


def test_accesses_are_traced_to_the_pointers_that_they_go_through():
    found = accesses_of(compile_slang(SlangSource(KERNEL), "main").code)
    assert found == {
        (None, 16): Mode.READ,
        (None, 24): Mode.WRITE,
        (None, 32): Mode.ATOMIC,
        (0, 0): Mode.READ,
        (26, None): Mode.WRITE,
    }


@pytest.mark.parametrize(
    ("place", "earlier", "later"),
    [
        ("transfer.py", "writes a buffer through `heap`", "writes a buffer through `heap`"),  # two levels
        ("transfer.py", "writes a buffer,", "a buffer through `heap`"),  # an upload, and what derives from it
        ("texel_uploads.py", "writes an image", "reads an image"),
        ("passes", "writes a buffer through `fragments", "reads a buffer through `fragments"),
    ],
)
def test_missing_barriers_are_noticed(renderer_for, monkeypatch, place, earlier, later):
    """Only the check is kept from hearing of them, so the device never runs a race."""
    heard = Hazards.barrier

    def barrier(hazards):
        if place not in Path(sys._getframe(2).f_code.co_filename).parts:
            heard(hazards)

    monkeypatch.setattr(Hazards, "barrier", barrier)
    scene = dv.Scene()
    scene.add(dv.geometry.torus(), Lambert())
    scene.add(dv.geometry.plane(), Unlit(color_map=np.full((8, 8, 3), 99, np.uint8), opacity=0.5))
    renderer_for(scene, (16, 16)).render(FLAT)
    reported = [message.split(" and then ") for message in validation_messages]
    validation_messages.clear()
    assert any(earlier in first and later in second for first, second in reported)


@pytest.mark.parametrize(
    ("second", "conflicts"),
    [
        (("levels", ["a"], ["c"]), False),
        (("levels", ["b"], ["c"]), True),
        (("levels", [], ["a"]), True),
        (("levels", [], ["b"]), True),
        (("others", [], ["c"]), True),
        (None, True),
    ],
)
def test_declared_parts_conflict_only_where_they_meet(renderer_for, second, conflicts):
    queue = renderer_for(dv.Scene()).engine.queue
    commands, address = queue.record(), queue.buffer(64).address
    module = compile_slang(SlangSource(KERNEL), "main")
    for declared in (("levels", ["a"], ["b"]), second):
        if declared:
            commands.declare(*declared)
        images = {26: queue.image("rgba16f", (1, 1))}
        commands.dispatch(module, 1, None, images, pair=(address, address))
    queue.discard(commands)
    reported = list(validation_messages)
    validation_messages.clear()
    assert bool(reported) == conflicts
