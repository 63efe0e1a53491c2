"""Volume meshes of the cube from -1 to 1, and what a camera sees of planes through it."""

import itertools

import numpy as np

SPLITS = {
    "hexahedra": [range(8)],
    "wedges": [(0, 1, 2, 4, 5, 6), (0, 2, 3, 4, 6, 7)],
    "pyramids": [(0, 1, 2, 3, 6), (0, 4, 5, 1, 6), (0, 3, 7, 4, 6)],
    "tetrahedra": [(0, a, b, 6) for a, b in itertools.pairwise((1, 2, 3, 7, 4, 5, 1))],
}


def grid(n, shape="hexahedra"):
    """Positions, and the cells of one small cube after those of another."""
    positions = np.mgrid[: n + 1, : n + 1, : n + 1].reshape(3, -1).T * 2 / n - 1
    corners = np.array([(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))])
    cubes = (np.mgrid[:n, :n, :n].reshape(3, -1).T[:, None] + corners) @ ((n + 1) ** 2, n + 1, 1)
    if shape != "mixed":
        return positions, cubes[:, SPLITS[shape]].reshape(-1, len(SPLITS[shape][0]))
    columns = [("hexahedra", "wedges")[number // n % 2] for number in range(len(cubes))]
    return positions, [
        cube[list(part)] for cube, kind in zip(cubes, columns, strict=True) for part in SPLITS[kind]
    ]


def seen_on(planes, size=64):
    """Through `FLAT` at twice its height: each pixel's point on the lowest of `planes`, which face +z."""
    y, x = (np.mgrid[:size, :size] + 0.5) * 4 / size - 2
    z = np.min([(a * x - b * y + d) / -c for a, b, c, d in planes], axis=0)
    return np.stack([x, -y, z], axis=-1)
