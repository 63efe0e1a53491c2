"""The box around objects that no deformer moves, from their geometries' own boxes."""

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.core.scene.transforms import Transforms
from deltaview.geometry.arrays import Array


def rigid_bounds(objects: list[Object], transforms: Transforms) -> Array | None:
    boxes = {obj.slot: obj.geometry.bounds for obj in objects if obj.geometry is not None}
    slots = [slot for slot, box in boxes.items() if box is not None]
    if not slots:
        return None
    transforms.resolve()
    local, world = np.array([boxes[slot] for slot in slots]), transforms.world[slots, :3]
    centre = np.einsum("nij,nj->ni", world[..., :3], local.mean(axis=1)) + world[..., 3]
    reach = np.einsum("nij,nj->ni", np.abs(world[..., :3]), (local[:, 1] - local[:, 0]) / 2)
    return np.array([(centre - reach).min(axis=0), (centre + reach).max(axis=0)])
