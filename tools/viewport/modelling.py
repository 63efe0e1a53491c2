"""Extruding and deleting. Each costs the elements that it is given, and not the mesh."""

from collections.abc import Iterable

import numpy as np

from deltaview.core.scene.object import Object
from deltaview.geometry import Mesh, Morph, Polygons, Skin, Subdivision
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import offsets_of
from deltaview.geometry.tangent_space import FRAME
from deltaview.geometry.triangulation import face_normals

Polygonal = Mesh | Subdivision


def extrude(mesh: Polygonal, faces: Array, users: Iterable[Object], distance: float | None = None) -> None:
    """Lift `faces` along their normals, by default by half a side, and join their rim to where it was.

    New vertices and faces take the values of those that they come from: in the mesh's streams, and in the
    skins, morphs and subsets of its `users`. Vertices that coincide count as one, so seams grow no walls.
    """
    topology, positions = mesh.topology, mesh.positions
    sizes, corners = topology.sizes_of(faces), topology.vertices_at(topology.corners_of(faces))
    starts, owners = offsets_of(sizes), np.arange(len(faces)).repeat(sizes)
    following = np.arange(1, len(corners) + 1)
    following[starts[1:] - 1] = starts[:-1]
    places, place_of = np.unique(positions[corners] + 0.0, axis=0, return_inverse=True)
    here, there = place_of.astype(np.int64), place_of[following].astype(np.int64)
    rim = np.flatnonzero(~np.isin(here << 32 | there, there << 32 | here))

    normals = np.zeros(places.shape)
    np.add.at(normals, place_of, face_normals(positions, corners, starts)[owners])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    if distance is None:
        distance = float(np.linalg.norm(places[here] - places[there], axis=1).mean()) / 2
    lifted = (places + distance * normals)[place_of]

    on_rim = np.isin(place_of, place_of[rim])
    doubled, firsts, twins = np.unique(corners[on_rim], return_index=True, return_inverse=True)
    top = corners.copy()
    top[on_rim] = len(positions) + twins
    walls = np.column_stack([corners[rim], corners[following[rim]], top[following[rim]], top[rim]])
    wall_corners = np.column_stack([rim, following[rim], following[rim], rim]).ravel()
    streams = {}
    for name in (name for name in mesh if name not in ("position", *FRAME)):  # normals are derived anew
        if (domain := mesh.domain(name)) == "corner":
            streams[name] = mesh.corner_values(name, faces)[wall_corners]
        elif domain != "edge":
            streams[name] = mesh[name][doubled if domain == "vertex" else faces[owners[rim]]]

    first_wall = topology.face_count
    if len(rim):
        added = mesh.append(lifted[on_rim][firsts], walls, **streams)
        mesh.edit_faces(faces, Polygons(sizes, top))
        for obj in users:
            _inherit(obj, doubled, added, faces[owners[rim]], first_wall)
    inner, firsts = np.unique(corners[~on_rim], return_index=True)
    mesh.edit(inner, position=lifted[~on_rim][firsts])


def _inherit(obj: Object, originals: Array, added: Array, walled: Array, first_wall: int) -> None:
    for deformer in obj.deformers:
        if isinstance(deformer, Skin):
            deformer.edit(added, deformer.indices[originals], deformer.weights[originals])
        elif isinstance(deformer, Morph):
            deformer.edit(
                added, **{name: offsets[:, originals] for name, offsets in deformer.offsets.items()}
            )
    if obj.faces is not None:
        obj.faces = np.append(obj.faces, first_wall + np.flatnonzero(np.isin(walled, obj.faces)))


def delete_faces(mesh: Polygonal, faces: Array) -> None:
    """And the vertices that only they used."""
    vertices = mesh.vertices_of(faces)
    mesh.remove_faces(faces)
    mesh.remove(np.setdiff1d(vertices, mesh.vertices_of(mesh.faces_around(vertices))))
