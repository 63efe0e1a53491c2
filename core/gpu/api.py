"""The Vulkan binding, and its failures as `DeviceError`s.

Set-up uses the binding's struct constructors. Calls go to the raw `lib`, which is five times faster.
"""

import sys
from typing import Any

from deltaview.core.gpu.loader import import_vulkan
from deltaview.errors import DeviceError, DeviceLostError, LimitError

ADVICE = {
    "win32": "Install or update your GPU's driver, from NVIDIA, AMD or Intel; it includes Vulkan.",
    "darwin": "Install MoltenVK: 'brew install molten-vk vulkan-loader', or LunarG's Vulkan SDK.",
}.get(
    sys.platform,
    "Install your GPU's Vulkan driver, or Mesa's lavapipe, which needs no GPU: "
    "'apt install libvulkan1 mesa-vulkan-drivers' on Debian and Ubuntu, "
    "'dnf install vulkan-loader mesa-vulkan-drivers' on Fedora.",
)

try:
    vulkan: Any = import_vulkan()
except OSError:
    raise DeviceError(f"the Vulkan loader is not installed. {ADVICE}") from None

vk: Any = vulkan
ffi: Any = vulkan.ffi
lib: Any = vulkan.lib
NULL = ffi.NULL
Handle = Any


def check(result: int, doing: str) -> None:
    if result >= 0:
        return
    if result == vk.VK_ERROR_DEVICE_LOST:
        raise DeviceLostError(f"the device was lost while {doing}; a new renderer can draw the same scene")
    if result in (vk.VK_ERROR_OUT_OF_DEVICE_MEMORY, vk.VK_ERROR_OUT_OF_HOST_MEMORY):
        raise LimitError(f"memory ran out while {doing}")
    raise DeviceError(f"{ffi.string(ffi.cast('VkResult', result))} while {doing}")


def create(device: Handle, kind: str, info: Any) -> Handle:
    """`vkCreate<kind>`."""
    handle = ffi.new(f"Vk{kind}*")
    check(getattr(lib, f"vkCreate{kind}")(device, ffi.addressof(info), NULL, handle), f"creating a {kind}")
    return handle[0]
