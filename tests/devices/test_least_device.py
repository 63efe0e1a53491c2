"""The engine on a device that reports no more than Vulkan 1.3 guarantees."""

import dataclasses
import math
import os

import numpy as np
import pytest
import tour
from pictures import FLAT

import deltaview as dv
from deltaview.core.gpu import api, commands, device, instance
from deltaview.core.gpu.api import ffi, vk
from deltaview.tools.cli import doctor

GUARANTEED = {
    "maxImageDimension2D": 4096,
    "maxImageDimension3D": 256,
    "maxImageArrayLayers": 256,
    "maxFramebufferWidth": 4096,
    "maxFramebufferHeight": 4096,
    "maxFramebufferLayers": 256,
    "maxUniformBufferRange": 16384,
    "maxPushConstantsSize": 128,
    "maxBoundDescriptorSets": 4,
    "maxPerStageDescriptorSamplers": 16,
    "maxPerStageDescriptorSampledImages": 16,
    "maxPerStageDescriptorStorageImages": 4,
    "maxVertexOutputComponents": 64,
    "maxColorAttachments": 4,
    "maxComputeWorkGroupCount": [65535] * 3,
    "maxComputeWorkGroupInvocations": 128,
    "maxComputeWorkGroupSize": [128, 128, 64],
    "maxDrawIndirectCount": 2,  # 65,535 are guaranteed, but then a test needs that many objects
}
"""From the specification's table of required limits."""


class Checking:
    """Stands in for the Vulkan library, and checks calls against `GUARANTEED`."""

    def __init__(self, library):
        self.library, self.checked = library, set()

    def __getattr__(self, name):
        call, check = getattr(self.library, name), getattr(type(self), f"check_{name}", None)

        def checked(*arguments):
            check(*arguments)
            self.checked.add(name)
            return call(*arguments)

        return checked if check else call

    @staticmethod
    def check_vkCreateDescriptorSetLayout(device, info, *rest):  # noqa: N802
        def count(*kinds):
            types = [getattr(vk, f"VK_DESCRIPTOR_TYPE_{kind}") for kind in kinds]
            bindings = [info.pBindings[i] for i in range(info.bindingCount)]
            return sum(each.descriptorCount for each in bindings if each.descriptorType in types)

        assert count("COMBINED_IMAGE_SAMPLER", "SAMPLED_IMAGE") <= 16
        assert count("STORAGE_IMAGE") <= 4
        assert not count("UNIFORM_BUFFER")  # the frame's constants are more than 16 KiB

    @staticmethod
    def check_vkCreateShaderModule(device, info, *rest):  # noqa: N802
        words = np.frombuffer(ffi.buffer(info.pCode, info.codeSize), np.uint32)
        for at in np.flatnonzero(words[:200] == 6 << 16 | 16):  # OpExecutionMode LocalSize
            assert math.prod(words[at + 3 : at + 6].tolist()) <= 128

    @staticmethod
    def check_vkCreateImage(device, info, *rest):  # noqa: N802
        assert max(info.extent.width, info.extent.height) <= (256 if info.extent.depth > 1 else 4096)
        assert info.arrayLayers <= 256

    @staticmethod
    def check_vkCmdDispatch(commands, *groups):  # noqa: N802
        assert max(groups) <= 65535

    @staticmethod
    def check_vkCmdDrawIndirect(commands, buffer, offset, count, stride):  # noqa: N802
        assert count <= GUARANTEED["maxDrawIndirectCount"]

    check_vkCmdDrawIndexedIndirect = check_vkCmdDrawIndirect  # noqa: N815


@pytest.fixture
def lower_limits(monkeypatch):
    """Call it, and new renderers get such a device."""

    def lower():
        real = instance.choose(os.environ.get("DELTAVIEW_DEVICE", ""))
        properties = ffi.new("VkPhysicalDeviceProperties*", real.properties[0])
        for name, value in GUARANTEED.items():
            setattr(properties.limits, name, value)
        least = dataclasses.replace(real, properties=properties, indexes_textures=False)
        monkeypatch.setattr(instance, "adapters", lambda process: [least])
        monkeypatch.setattr(device, "_devices", {})
        library = Checking(api.lib)
        for module in (api, commands):
            monkeypatch.setattr(module, "lib", library)
        return library

    return lower


@pytest.mark.system
def test_it_draws_the_same_pictures(lower_limits):
    expected = tour.pictures()
    library = lower_limits()
    for name, picture in tour.pictures().items():
        np.testing.assert_allclose(picture, expected[name], atol=2, err_msg=name)
        assert picture.any()
    assert library.checked == {name.removeprefix("check_") for name in vars(Checking) if "check_" in name}


def test_what_does_not_fit_is_refused_by_name_and_the_doctor_lists_it(lower_limits, renderer_for, capsys):
    lower_limits()
    names = [f"in{i}" for i in range(16)]
    fields = " ".join(f"[Default(0)] float4 {name};" for name in names)
    shader = dv.Shader(
        f"import deltaview; struct Inputs {{ {fields} }}; struct Parameters {{}};\n"
        f"float4 shade(Inputs v, Parameters p, Shading s) {{ return {' + '.join(f'v.{n}' for n in names)}; }}"
    )
    scene = dv.Scene()
    scene.add(dv.geometry.plane(), shader)
    with pytest.raises(dv.Error, match="maxVertexOutputComponents is 64"):
        renderer_for(scene, (8, 8)).render(FLAT)
    doctor.command()
    report = capsys.readouterr().out
    assert "drew a frame" in report
    assert "no descriptor indexing" in report and "maxPerStageDescriptorStorageImages is 4" in report
