"""Importing the `vulkan` package, with the loader library found where macOS's installers put it."""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

_CFFI_MODULE = "vulkan._vulkancache"


def import_vulkan() -> ModuleType:
    """Raises `OSError` if there is no loader."""
    loader = macos_loader() if sys.platform == "darwin" and "vulkan" not in sys.modules else None
    return import_with(loader) if loader else _imported()


def macos_loader() -> Path | None:
    """That of the Vulkan SDK which the environment names, or else Homebrew's, the SDK's or MacPorts'."""
    named = [os.environ[name] for name in ("VULKAN_SDK", "HOMEBREW_PREFIX") if os.environ.get(name)]
    prefixes = [*named, "/opt/homebrew", "/usr/local", "/opt/local"]
    return next(filter(Path.is_file, (Path(prefix, "lib", "libvulkan.1.dylib") for prefix in prefixes)), None)


def import_with(loader: Path) -> ModuleType:
    """On import, the package opens the loader by its bare name, and dyld may look in none of those folders.

    So for the length of the import, the package's `ffi` is one that opens `loader` whatever it is asked for.
    """
    package = importlib.util.find_spec("vulkan")
    assert package and package.origin
    spec = importlib.util.spec_from_file_location(
        _CFFI_MODULE, Path(package.origin).with_name("_vulkancache.py")
    )
    assert spec and spec.loader
    definitions: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(definitions)
    ffi = definitions.ffi
    definitions.ffi, sys.modules[_CFFI_MODULE] = _Redirected(ffi, loader), definitions
    try:
        vulkan = _imported()
    finally:
        definitions.ffi = ffi
    for module in (vulkan, sys.modules["vulkan._vulkan"]):
        vars(module)["ffi"] = ffi
    return vulkan


def _imported() -> ModuleType:
    import vulkan  # noqa: TID251

    module: ModuleType = vulkan
    return module


class _Redirected:
    def __init__(self, ffi: Any, library: Path) -> None:
        self._ffi, self._library = ffi, library

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ffi, name)

    def dlopen(self, name: str) -> Any:
        return self._ffi.dlopen(str(self._library))
