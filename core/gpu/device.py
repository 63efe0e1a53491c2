"""The logical device, which every renderer in a process shares, with its pipelines and samplers."""

import os
import threading
from typing import Any

from deltaview.core.gpu import instance, texture_table
from deltaview.core.gpu.api import NULL, Handle, check, create, ffi, lib, vk
from deltaview.core.gpu.pipelines import Pipelines
from deltaview.errors import DeviceError, DeviceLostError, LimitError
from deltaview.shaders.texture import Sampling

_DEVICE_LOCAL, _HOST_VISIBLE, _HOST_COHERENT, _HOST_CACHED = 1, 2, 4, 8
WRAPS = {"repeat": 0, "mirror": 1, "clamp": 2}
"""Vulkan's numbers, which masks.slang shares."""
_ANISOTROPY = 8
_EXPORTING, _IMPORTING = "VK_KHR_external_memory_fd", "VK_EXT_external_memory_host"
_PORTABILITY = "VK_KHR_portability_subset"
OPAQUE_FD = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT


class Device:
    def __init__(self, adapter: instance.Adapter) -> None:
        self.adapter = adapter
        self.name = adapter.name
        self.is_cpu, self.is_discrete = adapter.kind == "CPU", adapter.kind == "discrete GPU"
        self.limits = limits = adapter.properties.limits
        self.has_wide_atomics = "shaderBufferInt64Atomics" in adapter.features
        self.has_layered_draws = "shaderOutputLayer" in adapter.features
        self.exports_memory = _EXPORTING in adapter.extensions
        self.lost = False
        self.inherited = False
        """Whether this process is a fork of the one that made it. A call to its driver could hang."""
        masks = (limits.framebufferColorSampleCounts, limits.framebufferDepthSampleCounts)
        masks += (limits.sampledImageColorSampleCounts, limits.framebufferNoAttachmentsSampleCounts)  # type: ignore[assignment]
        self.sample_counts = [count for count in (1, 2, 4, 8) if all(mask & count for mask in masks)]

        self._memory = ffi.new("VkPhysicalDeviceMemoryProperties*")
        lib.vkGetPhysicalDeviceMemoryProperties(adapter.handle, self._memory)
        heaps = self._memory.memoryHeaps[0 : self._memory.memoryHeapCount]
        self.memory_bytes: int = max((heap.size for heap in heaps if heap.flags & _DEVICE_LOCAL), default=0)
        imports = vk.VkPhysicalDeviceExternalMemoryHostPropertiesEXT()
        # Not through MoltenVK, where it has never been tried.
        can_import = _IMPORTING in adapter.extensions and _PORTABILITY not in adapter.extensions
        identity = vk.VkPhysicalDeviceIDProperties(pNext=imports if can_import else None)
        sizes = vk.VkPhysicalDeviceMaintenance4Properties(pNext=identity)
        allocations = vk.VkPhysicalDeviceMaintenance3Properties(pNext=sizes)
        properties = vk.VkPhysicalDeviceProperties2(pNext=allocations)
        lib.vkGetPhysicalDeviceProperties2(adapter.handle, ffi.addressof(properties))
        self.uuid = bytes(identity.deviceUUID)
        """CUDA knows the same GPU by the same bytes."""
        self.import_alignment: int = imports.minImportedHostPointerAlignment
        """Of the host's memory, if the device can read it where it lies; 0 if not."""
        self.largest_buffer: int = min(
            sizes.maxBufferSize, allocations.maxMemoryAllocationSize, self.memory_bytes
        )

        self.indexes_textures = adapter.indexes_textures
        """Whether shaders find their textures in one table, so that textures do not split batches."""
        self.prefers_texels = self.is_cpu and not self.indexes_textures
        """Lavapipe 22 reads texels faster than pointers. Those that index descriptors no longer do."""

        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle)
        both = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
        self.family = next(i for i, family in enumerate(families) if family.queueFlags & both == both)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, queueCount=1, pQueuePriorities=[1.0])
        features = instance.feature_chain(adapter.features)
        extensions = [
            instance.PUSH_DESCRIPTORS,
            *adapter.extensions & {_PORTABILITY, _EXPORTING, _IMPORTING},
        ]
        info = vk.VkDeviceCreateInfo(
            pNext=features[0], pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions
        )
        try:
            self.handle = create(adapter.handle, "Device", info)
        except DeviceError as error:
            if not any(device.inherited for device in _devices.values()):
                raise
            raise DeviceError(
                f"the driver of {self.name} does not work in a process that was forked after it had started; "
                'start workers with multiprocessing.get_context("spawn") or "forkserver"'
            ) from error
        self._queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)
        self._lock = threading.Lock()
        self._samplers: dict[Sampling, Handle] = {}
        self.push_descriptors = self.function("vkCmdPushDescriptorSetKHR")
        self.table_layout = texture_table.table_layout(self.handle) if self.indexes_textures else None
        driver = bytes(adapter.properties.pipelineCacheUUID).hex()
        self.pipelines = Pipelines(self.handle, driver, limits, self.table_layout)

    @staticmethod
    def shared() -> "Device":
        """The device that `DELTAVIEW_DEVICE` picks, made anew if it was lost."""
        key = os.getpid(), os.environ.get("DELTAVIEW_DEVICE", "").strip()
        with _creating:
            if key not in _devices or _devices[key].lost:
                _devices[key] = Device(instance.choose(key[1]))
            return _devices[key]

    def require_own(self) -> None:
        if self.inherited:
            raise DeviceError("this renderer was made before its process forked; make a new one here")

    def function(self, name: str) -> Any:
        """One of an extension, which the loader does not export."""
        return ffi.cast(f"PFN_{name}", lib.vkGetDeviceProcAddr(self.handle, name.encode()))

    def check(self, result: int, doing: str) -> None:
        try:
            check(result, doing)
        except DeviceLostError:
            self.lost = True
            raise

    def submit(self, info: Any, fence: Handle) -> None:
        with self._lock:
            result = lib.vkQueueSubmit(self._queue, 1, info, fence)
        if result:
            self.check(result, "submitting work")

    def allocate(self, needs: Any, on_host: bool, extra: Any = None) -> Handle:
        """Memory that meets `needs`, with an `extra` struct in its request.

        Host memory is cached where possible: reading any other crawls.
        """
        wanted = _HOST_VISIBLE | _HOST_COHERENT if on_host else _DEVICE_LOCAL
        flags = [kind.propertyFlags for kind in self._memory.memoryTypes[0 : self._memory.memoryTypeCount]]
        fitting = [
            i for i, has in enumerate(flags) if needs.memoryTypeBits >> i & 1 and has & wanted == wanted
        ]
        if not fitting:
            raise DeviceError(f"{self.name} has no memory of the kind that is needed")
        index = max(fitting, key=lambda i: on_host and bool(flags[i] & _HOST_CACHED))
        info = vk.VkMemoryAllocateInfo(pNext=extra, allocationSize=needs.size, memoryTypeIndex=index)
        memory = ffi.new("VkDeviceMemory*")
        result = lib.vkAllocateMemory(self.handle, ffi.addressof(info), NULL, memory)
        self.check(result, f"allocating {needs.size:,} bytes on {self.name}, which has {self.memory_bytes:,}")
        return memory[0]

    def export(self, memory: Handle) -> int:
        """A new file descriptor for memory that was allocated for export."""
        get = self.function("vkGetMemoryFdKHR")
        info, descriptor = vk.VkMemoryGetFdInfoKHR(memory=memory, handleType=OPAQUE_FD), ffi.new("int*")
        self.check(get(self.handle, ffi.addressof(info), descriptor), "exporting memory")
        return int(descriptor[0])

    def wait_idle(self) -> None:
        with self._lock:
            lib.vkQueueWaitIdle(self._queue)

    def nearest_samples(self, samples: int) -> int:
        return next((count for count in self.sample_counts if count >= samples), self.sample_counts[-1])

    def require(self, what: str, asked: int, allowed: int) -> None:
        if asked > allowed:
            raise LimitError(f"{what}: {asked:,} was asked for, but {self.name} allows {allowed:,}")

    def sampler(self, sampling: Sampling) -> Handle:
        if sampling not in self._samplers:
            linear = sampling.filter == "linear"
            # Lavapipe's anisotropic filter is slow, and blurs what is magnified.
            anisotropic = (
                linear
                and sampling.mipmaps
                and not self.is_cpu
                and "samplerAnisotropy" in self.adapter.features
            )
            info = vk.VkSamplerCreateInfo(
                magFilter=linear,
                minFilter=linear,
                mipmapMode=linear,
                addressModeU=WRAPS[sampling.wrap_u],
                addressModeV=WRAPS[sampling.wrap_v],
                addressModeW=WRAPS["clamp"],
                anisotropyEnable=anisotropic,
                maxAnisotropy=min(_ANISOTROPY, self.limits.maxSamplerAnisotropy),
                maxLod=vk.VK_LOD_CLAMP_NONE if sampling.mipmaps else 0,
            )
            self._samplers[sampling] = create(self.handle, "Sampler", info)
        return self._samplers[sampling]


_devices: dict[tuple[int, str], Device] = {}
_creating = threading.Lock()


def _after_fork() -> None:
    global _creating
    _creating = threading.Lock()  # another thread may have held it
    for device in _devices.values():
        device.inherited = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
