"""Simulates a cloth that falls on a ball in PyTorch, and collects labelled views of it on the GPU.

It needs an NVIDIA GPU and the `cuda` extra. Neither the cloth nor the pictures are copied to the host.
"""

import numpy as np
import torch

import deltaview as dv

DEVICE = "cuda"
SIDE, RADIUS, FLOOR = 48, 0.45, -0.45
VIEWS, SIZE, SNAPSHOTS = 32, (128, 128), 10
STEP, SPACING = 0.004, 2 / (SIDE - 1)


def advance(now, before):
    """One Verlet step of a (SIDE, SIDE, 3) grid, whose neighbours are then pulled to their distances."""
    moved = now + 0.995 * (now - before)
    moved[..., 1] -= 9.81 * STEP**2
    for _ in range(4):
        for a, b in ((moved[1:], moved[:-1]), (moved[:, 1:], moved[:, :-1])):
            pull = 0.4 * (a - b) * (1 - SPACING / (a - b).norm(dim=-1, keepdim=True))
            a -= pull
            b += pull
    moved *= ((RADIUS + 0.02) / moved.norm(dim=-1, keepdim=True)).clamp(min=1)
    moved[..., 1].clamp_(min=FLOOR + 0.01)
    return moved, now


line = torch.linspace(-1, 1, SIDE, device=DEVICE)
x, z = torch.meshgrid(line, line, indexing="ij")
now = before = torch.stack([x, torch.full_like(x, 0.8), z], dim=-1)
corner = (np.arange(SIDE - 1) + SIDE * np.arange(SIDE - 1)[:, None]).reshape(-1, 1)
faces = (corner + np.array([0, 1, SIDE + 1, 0, SIDE + 1, SIDE])).reshape(-1, 3)

scene = dv.Scene()
mesh = dv.Mesh(now.reshape(-1, 3), faces, speed=torch.zeros(SIDE * SIDE, device=DEVICE))
cloth = scene.add(mesh, dv.shaders.ColorMap("speed"))
ball = scene.add(dv.geometry.sphere(RADIUS), dv.shaders.PBR(color="tomato"))
angles = np.linspace(0, 2 * np.pi, VIEWS, endpoint=False)
cameras = [dv.Camera((3 * np.sin(angle), 1.2, 3 * np.cos(angle))) for angle in angles]

data = {name: [] for name in ("image", "depth", "object_id", "face_id", "vertices")}
with dv.Renderer(scene, size=SIZE) as renderer:
    for _ in range(SNAPSHOTS):
        for _ in range(15):
            now, before = advance(now, before)
        mesh.positions = now.reshape(-1, 3)
        mesh["speed"] = (now - before).norm(dim=-1).reshape(-1) / STEP
        frames = renderer.render_many(cameras, aovs=["depth", "object_id", "face_id"], output="cuda")
        for name, array in {"image": frames.pixels, **frames.aovs, "vertices": now}.items():
            data[name].append(torch.from_dlpack(array))

data = {name: torch.stack(tensors) for name, tensors in data.items()}
data["K"] = torch.tensor(cameras[0].K(SIZE), device=DEVICE)
data["world_to_camera"] = torch.tensor(np.array([each.world_to_camera for each in cameras]), device=DEVICE)
for name, tensor in data.items():
    print(f"{name}: {tuple(tensor.shape)} {tensor.dtype} on {tensor.device}")
print(f"the cloth covers {(data['object_id'].int() == cloth.id).float().mean():.0%} of the pixels")
