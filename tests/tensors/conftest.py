"""Each test of tensors runs with a stand-in for CUDA and, where they work, with PyTorch, CuPy and JAX."""

import os
import warnings
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

import deltaview as dv
from deltaview.core.gpu import cuda
from deltaview.core.gpu.device import Device
from deltaview.geometry import device_memory

from .emulation import EmulatedGpu, Tensor

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def real_gpu(*packages):
    try:
        gpu = cuda.find(Device.shared().uuid)
    except dv.Error as error:
        pytest.skip(f"needs CUDA: {error}")
    if gpu is None or not all(map(find_spec, packages)):
        pytest.skip(f"needs CUDA on the renderer's device, and {', '.join(packages)}")
    with warnings.catch_warnings(action="ignore"):
        return gpu, *map(import_module, packages)


@pytest.fixture(scope="session")
def emulated_gpu():
    return EmulatedGpu()


@pytest.fixture
def torch():
    return real_gpu("torch")[1]


@pytest.fixture
def cupy():
    return real_gpu("cupy")[1]


@pytest.fixture(params=["emulated", "torch", "cupy", "jax"])
def library(request, monkeypatch):
    """`to` puts `values[key]` on the GPU, as a view where the library has views; `back` takes DLPack."""
    name = request.param
    if name == "emulated":
        gpu = request.getfixturevalue("emulated_gpu")
        gpu.install(monkeypatch)
        monkeypatch.setattr(device_memory, "connect", lambda ordinal: gpu)
        to, back = lambda values, key: Tensor(gpu, values, key), lambda array: Tensor.taken(gpu, array)
    else:
        gpu, module = real_gpu(name)
        if name == "torch":
            to, back = (
                lambda values, key: module.from_numpy(values).cuda()[key],
                lambda array: module.from_dlpack(array).cpu().numpy(),
            )
        elif name == "cupy":
            to, back = (
                lambda values, key: module.asarray(values)[key],
                lambda array: module.from_dlpack(array).get(),
            )
        else:
            module.config.update("jax_enable_x64", True)
            to, back = (
                lambda values, key: module.numpy.asarray(values[key]),
                lambda array: np.array(module.numpy.from_dlpack(array)),
            )

    @contextmanager
    def on_device_only(most=1024):
        """Fails if more than `most` bytes come to the host at once inside."""
        download = gpu.download

        def watched(target, source):
            assert target.nbytes <= most, f"{target.nbytes} bytes were copied to the host"
            download(target, source)

        with monkeypatch.context() as patch:
            patch.setattr(gpu, "download", watched)
            yield

    return SimpleNamespace(
        name=name,
        gpu=gpu,
        to=lambda values, key=...: to(np.array(values, order="C"), key),
        back=back,
        on_device_only=on_device_only,
    )
