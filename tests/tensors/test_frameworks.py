"""What only real CUDA can show: the order of streams, shared addresses, and flat memory."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from memory import resident_bytes
from pictures import FLAT, quad

import deltaview as dv

from .conftest import real_gpu
from .test_inputs import grid

BUSY_CYCLES = 200_000_000  # about a tenth of a second


def test_a_torch_producer_on_a_side_stream(torch):
    points, values = dv.Points(np.zeros((1000, 3))), torch.zeros(1000, 3, device="cuda")
    points.positions = values[:, [2, 1, 0]].double()  # loads the kernel, which waits for every stream
    torch.cuda.synchronize()
    for step, stream in enumerate([torch.cuda.Stream(), torch.cuda.default_stream()], 1):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(BUSY_CYCLES)
            values.fill_(step)
            points.positions = values
            values.fill_(-1)  # the data was copied
        torch.cuda.synchronize()
        assert (points.positions == step).all()


def test_a_cupy_producer_on_a_side_stream(cupy):
    source = (
        f'extern "C" __global__ void spin() {{ for (auto t = clock64(); clock64() - t < {BUSY_CYCLES};); }}'
    )
    spin, values = cupy.RawKernel(source, "spin"), cupy.zeros((1000, 3))
    points = dv.Points(values)
    for step in (1, 2):
        with cupy.cuda.Stream(non_blocking=True):
            spin((1,), (1,), ())
            values.fill(step)
            points.positions = values
        assert (points.positions == step).all()


def test_torchs_own_kinds_of_tensor(torch):
    values = torch.randn(500, 3, device="cuda")
    learnt = values.clone().requires_grad_() * 2
    eighth = values.to(torch.float8_e4m3fn)
    for tensor in (values.bfloat16(), learnt, values[:1].expand(500, 3), values.T.contiguous().T, eighth):
        np.testing.assert_array_equal(dv.Points(tensor).positions, tensor.detach().float().cpu())
    assert dv.Points(values[:0]).bounds is None


def test_a_frame_is_not_overwritten_while_a_queued_kernel_needs_it(torch, renderer_for):
    scene = dv.Scene(background="white")
    renderer = renderer_for(scene)
    for _ in range(3):
        scene.background = "white"
        pixels = renderer.render(FLAT, output="cuda").pixels
        tensor = torch.from_dlpack(pixels)
        assert tensor.is_cuda and tensor.data_ptr() == pixels.address
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(BUSY_CYCLES)
            kept = tensor.clone()
        del pixels, tensor
        scene.background = "black"
        assert not torch.from_dlpack(renderer.render(FLAT, output="cuda").pixels)[..., :3].any()
        torch.cuda.synchronize()
        assert (kept == 255).all()


@pytest.mark.parametrize("samples", [1, 4])
def test_no_value_can_crash_the_gpu(torch, renderer_for, samples):
    positions, faces = grid()
    noise = torch.randint(-(2**31), 2**31, (len(positions), 4), dtype=torch.int32, device="cuda").view(
        torch.float32
    )
    noise = noise * 1  # NumPy warns of signalling NaNs, and this makes them quiet
    scene, mesh = dv.Scene(), dv.Mesh(positions, faces, color=noise, uv=noise[:, :2], normal=noise[:, 1:])
    scene.add(mesh, dv.shaders.PBR(color_map=noise.reshape(24, 24, 4)))
    scene.add(dv.Points(noise[:, :3], size=noise[:, 3]))
    scene.add(dv.Lines(noise[:, 1:]))
    scene.add(dv.Instances(quad(), noise[:, :3], rotation=noise, scale=noise[:, 0]))
    mesh.positions = noise[:, :3].nan_to_num().clamp(-9e29, 9e29)
    for rasterizer in ("raster", "compute"):
        assert (
            renderer_for(scene, samples=samples, rasterizer=rasterizer)
            .render(dv.Camera())
            .pixels[..., 3]
            .all()
        )


def test_memory_is_flat_over_ten_thousand_frames(torch, renderer_for):
    """It reads the free memory of the whole card, so run it with nothing else on that."""
    positions, faces = grid(64)
    scene, mesh = dv.Scene(), dv.Mesh(positions, faces)
    scene.add(mesh, dv.shaders.Lambert())
    renderer, rest, used = renderer_for(scene, (256, 256)), torch.from_numpy(positions).cuda(), []
    for frame in range(10_500):
        mesh.positions = rest * (0.5 + frame % 7 / 14)
        mesh.edit([3, 900], position=rest[:2].double())
        drawn = renderer.render(FLAT, ["depth"], output="cuda")
        depth = torch.from_dlpack(drawn.aovs["depth"])
        if frame in (499, 10_499):
            assert depth[128, 128] == 4 and drawn.stats.allocations == 0
            used.append((torch.cuda.mem_get_info(), resident_bytes()))
    ((free, _), resident), ((free_later, _), resident_later) = used
    assert free - free_later < 8 << 20 and resident_later - resident < 8 << 20


def test_the_example_collects_its_data_set_on_the_gpu(monkeypatch):
    gpu, torch = real_gpu("torch")
    fetched, download = [], gpu.download
    monkeypatch.setattr(
        gpu, "download", lambda target, at: (fetched.append(target.nbytes), download(target, at))
    )
    made = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "torch_data_set.py"))
    data = made["data"]
    assert max(fetched) < 100 and all(tensor.is_cuda for tensor in data.values())

    # Each pixel of the cloth, taken back into the world, lies in the face that it is labelled with.
    rows, columns = torch.nonzero(data["object_id"][-1, 5].int() == made["cloth"].id).T
    rays = torch.stack([columns, rows, torch.ones_like(rows)], 1).double() @ data["K"].inverse().T
    pose = data["world_to_camera"][5]
    points = (rays * data["depth"][-1, 5, rows, columns, None] - pose[:3, 3]) @ pose[:3, :3]
    corners = torch.tensor(made["faces"]).cuda()[data["face_id"][-1, 5, rows, columns].long()]
    centres = data["vertices"][-1].reshape(-1, 3)[corners].mean(1)
    assert len(points) > 500 and (points - centres).norm(dim=1).max() < 2 * made["SPACING"]
