"""The Vulkan instance, its validation messages, and the devices that it offers."""

import functools
import os
import sys
from dataclasses import dataclass, field
from typing import Any

from deltaview.core.gpu import texture_table
from deltaview.core.gpu.api import ADVICE, NULL, Handle, ffi, lib, vk
from deltaview.core.gpu.formats import DEPTH, FORMATS
from deltaview.errors import DeviceError

VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"
PUSH_DESCRIPTORS = "VK_KHR_push_descriptor"
_VERSION = vk.VK_MAKE_VERSION(1, 3, 0)
_KINDS = {2: "discrete GPU", 1: "integrated GPU", 3: "virtual GPU", 0: "other", 4: "CPU"}  # best first

FEATURES = {
    "VkPhysicalDeviceFeatures": (
        *("multiDrawIndirect", "drawIndirectFirstInstance", "shaderInt64", "fragmentStoresAndAtomics"),
        *("shaderClipDistance", "shaderStorageImageWriteWithoutFormat", "fullDrawIndexUint32"),
        *("?samplerAnisotropy", "?sampleRateShading"),
    ),
    "VkPhysicalDeviceVulkan11Features": (
        "shaderDrawParameters",
        "?variablePointers",
        "?variablePointersStorageBuffer",
    ),
    "VkPhysicalDeviceVulkan12Features": (
        "bufferDeviceAddress",
        "scalarBlockLayout",
        "?shaderBufferInt64Atomics",
        "?shaderOutputLayer",
        *(f"?{name}" for name in texture_table.FEATURES),
    ),
    "VkPhysicalDeviceVulkan13Features": (
        "dynamicRendering",
        "shaderDemoteToHelperInvocation",
        "maintenance4",
    ),
}
"""What is switched on. A name that starts with a question mark is optional."""

_FORMAT_FEATURES = {
    "32-bit float depth": (DEPTH, vk.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT),
    "linear filtering of rgba32f images": ("rgba32f", vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT),
    "linear filtering of r32f images": ("r32f", vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT),
}
"""What is needed of formats beyond Vulkan's guarantees."""

_WITHOUT = {
    "shaderBufferInt64Atomics": "no 64-bit atomics, so there is no compute rasteriser",
    "shaderOutputLayer": "no layered drawing, so render_many draws its cameras in turn",
}
_WANTED_LIMITS = {
    "maxImageDimension2D": (8192, "no frame, texture or shadow atlas can be wider"),
    "maxImageDimension3D": (2048, "no volume can be wider"),
    "maxPerStageDescriptorSampledImages": (18, "a translucent shader can have fewer than 12 textures"),
    "maxPerStageDescriptorStorageImages": (6, "a pass can write no more images"),
    "maxColorAttachments": (6, "a raster pass can write no more images"),
    "maxVertexOutputComponents": (112, "a shader can have fewer than 20 inputs"),
}
"""Below these, something that the documentation promises is refused."""

validation_messages: list[str] = []
"""All that the validation layer and the barrier check have said, if `DELTAVIEW_VALIDATE` is set."""


@dataclass(frozen=True, slots=True)
class Adapter:
    """A physical device."""

    index: int
    name: str
    kind: str
    version: str
    missing: tuple[str, ...]
    """What it lacks for deltaview to use it."""
    indexes_textures: bool
    """Whether it can have a `TextureTable`."""
    features: frozenset[str] = field(repr=False)
    extensions: frozenset[str] = field(repr=False)
    handle: Handle = field(repr=False)
    properties: Any = field(repr=False)

    @property
    def shortfalls(self) -> list[str]:
        """What deltaview does without on it, each with the consequence."""
        found = [text for name, text in _WITHOUT.items() if name not in self.features]
        found += ["no descriptor indexing, so each set of textures is a draw call"] * (
            not self.indexes_textures
        )
        for name, (wanted, consequence) in _WANTED_LIMITS.items():
            if (allowed := getattr(self.properties.limits, name)) < wanted:
                found.append(f"{name} is {allowed:,}, so {consequence}")
        return found


def validating() -> bool:
    return os.environ.get("DELTAVIEW_VALIDATE", "0") not in ("", "0")


def report(message: str) -> None:
    validation_messages.append(message)
    print(message, file=sys.stderr)


def layers() -> set[str]:
    return {layer.layerName for layer in vk.vkEnumerateInstanceLayerProperties()}


@functools.cache
def adapters(process: int) -> list[Adapter]:
    """Every device. A forked process needs its own instance, hence the process id."""
    count = ffi.new("uint32_t*")
    instance = _instance()
    lib.vkEnumeratePhysicalDevices(instance, count, NULL)
    handles = ffi.new("VkPhysicalDevice[]", count[0])
    lib.vkEnumeratePhysicalDevices(instance, count, handles)
    return [_adapter(index, handles[index]) for index in range(count[0])]


def choose(wanted: str) -> Adapter:
    """The device with this index or this in its name; the best one if `wanted` is empty."""
    found = adapters(os.getpid())
    if not found:
        raise DeviceError(f"Vulkan has no device here. {ADVICE}")
    listing = ", ".join(f"{adapter.index}: {adapter.name}" for adapter in found)
    matches = [
        a
        for a in found
        if (str(a.index) == wanted if wanted.isdecimal() else wanted.lower() in a.name.lower())
    ]
    if not matches:
        raise DeviceError(f"DELTAVIEW_DEVICE={wanted!r} matches none of the devices ({listing})")
    best = min(
        matches, key=lambda adapter: (bool(adapter.missing), list(_KINDS.values()).index(adapter.kind))
    )
    if best.missing:
        raise DeviceError(f"{best.name} lacks {', '.join(best.missing)}. {ADVICE}")
    return best


def feature_chain(names: frozenset[str]) -> list[Any]:
    """Structs that enable `names`, linked from the first, which is a `VkPhysicalDeviceFeatures2`."""
    first, *others = (
        getattr(vk, kind)(**{name: True for name in (n.lstrip("?") for n in listed) if name in names})
        for kind, listed in FEATURES.items()
    )
    chain = [vk.VkPhysicalDeviceFeatures2(features=first), *others]
    for link, following in zip(chain, others, strict=False):
        link.pNext = ffi.addressof(following)
    return chain


def _adapter(index: int, handle: Handle) -> Adapter:
    properties = ffi.new("VkPhysicalDeviceProperties*")
    lib.vkGetPhysicalDeviceProperties(handle, properties)
    version = properties.apiVersion
    extensions = frozenset(e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(handle, None))
    features: set[str] = set()
    missing = (
        ["Vulkan 1.3"] if version < _VERSION else [PUSH_DESCRIPTORS] * (PUSH_DESCRIPTORS not in extensions)
    )
    if version >= _VERSION:
        chain = feature_chain(frozenset())
        lib.vkGetPhysicalDeviceFeatures2(handle, ffi.addressof(chain[0]))
        for struct, listed in zip([chain[0].features, *chain[1:]], FEATURES.values(), strict=True):
            features |= {name.lstrip("?") for name in listed if getattr(struct, name.lstrip("?"))}
            missing += [name for name in listed if name[0] != "?" and name not in features]
        for name, (format, bit) in _FORMAT_FEATURES.items():
            offered = vk.vkGetPhysicalDeviceFormatProperties(handle, FORMATS[format].code)
            missing += [] if offered.optimalTilingFeatures & bit else [name]
    return Adapter(
        index,
        ffi.string(properties.deviceName).decode(),
        _KINDS[properties.deviceType],
        f"{version >> 22}.{version >> 12 & 0x3FF}.{version & 0xFFF}",
        tuple(missing),
        _can_index_textures(handle, features, extensions),
        frozenset(features),
        extensions,
        handle,
        properties,
    )


def _can_index_textures(handle: Handle, features: set[str], extensions: frozenset[str]) -> bool:
    """Not through MoltenVK, where a table beside pushed descriptors has never been tried."""
    if not features.issuperset(texture_table.FEATURES) or "VK_KHR_portability_subset" in extensions:
        return False
    limits = vk.VkPhysicalDeviceDescriptorIndexingProperties()
    properties = vk.VkPhysicalDeviceProperties2(pNext=limits)
    lib.vkGetPhysicalDeviceProperties2(handle, ffi.addressof(properties))
    return all(getattr(limits, name) > texture_table.MOST_TEXTURES for name in texture_table.LIMITS)


def _instance() -> Handle:
    validate = validating()
    if validate and VALIDATION_LAYER not in layers():
        source = (
            "apt install vulkan-validationlayers" if sys.platform == "linux" else "install the Vulkan SDK"
        )
        raise DeviceError(f"DELTAVIEW_VALIDATE needs the validation layer: {source}")
    portable = sys.platform == "darwin"
    extensions = ["VK_KHR_portability_enumeration"] * portable + ["VK_EXT_debug_utils"] * validate
    application = vk.VkApplicationInfo(pEngineName="deltaview", apiVersion=_VERSION)
    checks = vk.VkValidationFeaturesEXT(
        pEnabledValidationFeatures=[vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
    )
    info = vk.VkInstanceCreateInfo(
        pNext=checks if validate else None,
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR * portable,
        pApplicationInfo=application,
        ppEnabledLayerNames=[VALIDATION_LAYER] * validate,
        ppEnabledExtensionNames=extensions + ["VK_EXT_validation_features"] * validate,
    )
    instance = ffi.new("VkInstance*")
    if lib.vkCreateInstance(ffi.addressof(info), NULL, instance) < 0:
        raise DeviceError(f"no Vulkan driver was found. {ADVICE}")
    if validate:
        messenger = vk.VkDebugUtilsMessengerCreateInfoEXT(
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
            | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        )
        messenger.pfnUserCallback = _listener()
        vk.vkGetInstanceProcAddr(instance[0], "vkCreateDebugUtilsMessengerEXT")(instance[0], messenger, None)
    return instance[0]


@functools.cache
def _listener() -> Any:
    def listen(severity: int, kind: int, data: Any, user: Any) -> int:
        report(ffi.string(data.pMessage).decode(errors="replace"))
        return 0

    return ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", listen)
