"""Writes shaft.vtu: a hollow, stepped steel shaft, held at one end and bent and twisted at the other.

Displacements and stresses are those of beam theory, in millimetres and megapascals.
"""

from pathlib import Path

import meshio
import numpy as np
from scipy.integrate import cumulative_trapezoid

LENGTH, BORE, FORCE, TORQUE, YOUNG, SHEAR = 160, 9, 4e3, 2e5, 210e3, 81e3
ALONG, AROUND, THROUGH = 49, 40, 6

stations = np.linspace(0, LENGTH, ALONG)
outer = 24 - 4 * np.tanh((stations - 60) / 9)
inertia = np.pi / 4 * (outer**4 - BORE**4)
curvature, torsion = FORCE * (LENGTH - stations) / (YOUNG * inertia), TORQUE / (SHEAR * 2 * inertia)
slope, twist = (cumulative_trapezoid(rate, stations, initial=0) for rate in (curvature, torsion))
sag = cumulative_trapezoid(slope, stations, initial=0)

i, j, k = np.mgrid[:ALONG, :AROUND, :THROUGH].reshape(3, -1)
radius, angle = BORE + (outer[i] - BORE) * k / (THROUGH - 1), 2 * np.pi * j / AROUND
y, z = radius * np.cos(angle), radius * np.sin(angle)
displacement = np.column_stack([slope[i] * z, -twist[i] * z, twist[i] * y - sag[i]])
stress = np.sqrt((YOUNG * curvature[i] * z) ** 2 + 3 * (SHEAR * torsion[i] * radius) ** 2)

first = np.mgrid[: ALONG - 1, :AROUND, : THROUGH - 1].reshape(3, -1, 1)
steps = np.array([(a, b, c) for a in (0, 1) for b, c in ((0, 0), (0, 1), (1, 1), (1, 0))]).T[:, None]
cells = np.ravel_multi_index(tuple(first + steps), (ALONG, AROUND, THROUGH), mode="wrap").astype(np.int32)
data = {"displacement": displacement.astype(np.float32), "von_Mises": stress.astype(np.float32)}
points = np.column_stack([stations[i], y, z]).astype(np.float32)
meshio.Mesh(points, [("hexahedron", cells)], data).write(
    Path(__file__).with_name("shaft.vtu"), compression="lzma"
)
