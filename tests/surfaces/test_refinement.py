"""Subdivision stencils against OpenSubdiv's results and a literal reading of the rules. No device."""

import numpy as np
import pytest
from surfaces.surface_oracles import CUBE, FINS, HOUSE, OCTAHEDRON, grid, read_obj, set_distance, subdivided

from deltaview.geometry.faces import Faces
from deltaview.geometry.stream import Domain
from deltaview.geometry.surfaces import refinement
from deltaview.geometry.surfaces.sharpness import spread

CATMULL_CLARK = refinement.SCHEMES["catmull-clark"]


def make_cage(points, faces, creases=(), corners=(), keep_corners=True):
    creases, corners = dict(creases), dict(corners)
    cage = Faces.of(faces, np.zeros((len(points), 3)))
    pairs, vertices = np.array(list(creases), int).reshape(-1, 2), np.array(list(corners), int)
    return refinement.sharpened(
        cage,
        spread((pairs, np.array(list(creases.values()))), Domain.EDGE, cage),
        spread((vertices, np.array(list(corners.values()))), Domain.VERTEX, cage),
        keep_corners=keep_corners,
    )


@pytest.mark.parametrize("shape", ["cube", "pyramid"])
@pytest.mark.parametrize("levels", [1, 2])
def test_catmull_clark_matches_opensubdiv(assets, shape, levels):
    points, faces, _ = read_obj(assets / f"subdiv/catmark_{shape}_level0.obj")
    expected, expected_faces, _ = read_obj(assets / f"subdiv/catmark_{shape}_level{levels}.obj")
    surface = refinement.subdivide(make_cage(points, faces), CATMULL_CLARK, levels)
    refined = surface.stencils @ points
    assert len(refined) == len(expected)
    assert set_distance(refined, expected) < 1e-5
    assert set_distance(refined[surface.faces].mean(1), expected[expected_faces].mean(1)) < 1e-5


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("shape", "scheme"),
    [
        *((shape, "catmull-clark") for shape in (CUBE, HOUSE, FINS, OCTAHEDRON)),
        (OCTAHEDRON, "loop"),
        ((OCTAHEDRON[0], OCTAHEDRON[1][:5]), "loop"),
    ],
)
def test_creases_corners_and_boundaries_follow_the_rules(shape, scheme, seed):
    random = np.random.default_rng(seed)
    points, faces = shape[0] + random.normal(0, 0.2, shape[0].shape), shape[1]
    edges = sorted({tuple(sorted((face[k - 1], face[k]))) for face in faces for k in range(len(face))})
    sharpness = [0, 0, 0, 0.3, 1, 1.6, 2.5, np.inf] if seed else [0]
    options = {
        "creases": {edge: random.choice(sharpness) for edge in edges},
        "corners": {vertex: random.choice(sharpness) for vertex in range(3)},
        "keep_corners": seed != 1,
    }
    surface = refinement.subdivide(make_cage(points, faces, **options), refinement.SCHEMES[scheme], 3)
    expected = subdivided(points, faces, 3, loop=scheme == "loop", **options)
    assert set_distance(surface.stencils @ points, expected) < 1e-5


def test_a_vertex_where_two_closed_shells_touch_stays_put():
    points, faces = CUBE
    other = np.where(np.array(faces) == 0, 7, np.array(faces) + 8).tolist()
    both = np.concatenate([points, points + 2])
    refined = refinement.subdivide(make_cage(both, faces + other), CATMULL_CLARK, 2).stencils @ both
    alone = subdivided(points, faces, 2, corners={7: np.inf})
    assert set_distance(refined, np.concatenate([alone, 2 - alone])) < 1e-5


def test_repeated_vertices_and_faces_give_convex_weights():
    faces = [[0, 1, 1, 2], [0, 1, 2], [0, 1, 2], [3, 3, 3], [0, 2, 0, 3]]
    stencils = refinement.subdivide(make_cage(range(5), faces), CATMULL_CLARK, 2).stencils
    assert np.allclose(stencils.sum(axis=1), 1)
    assert stencils.data.min() >= 0


@pytest.mark.parametrize("scheme", refinement.SCHEMES)
def test_children_keep_their_parents_winding_and_order(scheme):
    points, faces = OCTAHEDRON
    surface = refinement.subdivide(make_cage(points, faces), refinement.SCHEMES[scheme], 2)
    corners = (surface.stencils @ points)[surface.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert (np.sum(normals * corners[:, 0], axis=1) > 0).all()
    assert np.array_equal(np.sign(corners.mean(1)), np.sign(points[faces].mean(1))[surface.parents])
    assert (np.diff(surface.parents) >= 0).all()
    assert (np.diff(np.maximum.accumulate(surface.faces.ravel())) <= 1).all()


def test_isoparms_are_the_descendants_of_the_cages_edges():
    points, faces = grid(4)
    surface = refinement.subdivide(make_cage(points, faces), CATMULL_CLARK, 3)
    ends = (surface.stencils @ points)[surface.isoparms]
    middles = ends.mean(axis=1)[:, :2]
    assert len(np.unique(middles, axis=0)) == len(middles) == 24 * 8
    assert np.allclose(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), 1 / 8)
    assert np.isclose(middles, middles.round()).any(axis=1).all()


def test_vertices_are_split_along_edges_that_are_still_sharp():
    points, faces = CUBE
    edges = {(face[k - 1], face[k]) for face in faces for k in range(4)}
    for sharpness, count in ((np.inf, 6 * 25), (2, 98)):
        cage = make_cage(points, faces, creases=dict.fromkeys(edges, sharpness))
        refined = refinement.subdivide(cage, CATMULL_CLARK, 2).stencils @ points
        assert len(refined) == count
        assert np.allclose(np.abs(refined).max(axis=1), 1)


def test_each_island_of_a_face_varying_stream_is_a_surface_of_its_own():
    points, faces = grid(5)
    corners, left = np.ravel(faces), np.repeat(np.arange(16) < 8, 4)
    islands = np.unique(corners + 25 * left, return_inverse=True)[1].astype(np.int32)
    values = np.random.default_rng(0).random((30, 2))
    stencils, rows = refinement.subdivide_corners(
        make_cage(points, faces), CATMULL_CLARK, 2, islands, "cornersPlus1"
    )
    refined = (stencils @ values[islands])[rows]
    for half, cells in zip(np.split(refined, 2), np.split(islands.reshape(-1, 4), 2), strict=True):
        assert set_distance(half, subdivided(values, cells.tolist(), 2, keep_corners=True)) < 1e-5


def test_a_face_varying_stream_without_seams_equals_a_vertex_stream():
    points, faces = HOUSE
    cage = make_cage(points, faces, creases={(1, 2): 1.5})
    surface = refinement.subdivide(cage, CATMULL_CLARK, 2)
    stencils, rows = refinement.subdivide_corners(cage, CATMULL_CLARK, 2, cage.corners, "cornersPlus1")
    assert np.allclose(
        (stencils @ points[cage.corners])[rows], (surface.stencils @ points)[surface.faces.ravel()]
    )


@pytest.mark.parametrize(
    ("rule", "squares"),
    {
        "none": 131.348,
        "cornersOnly": 143.031,
        "cornersPlus1": 144.933,
        "cornersPlus2": 150.531,
        "boundaries": 163.56,
        "all": 193.657,
    }.items(),
)
def test_face_varying_rules_match_opensubdiv(rule, squares):
    """The sums are of what OpenSubdiv 3.5 gives the refined corners. Seams here meet, turn and end."""
    points, faces = grid(5)
    corners = np.ravel(faces)
    labels = np.repeat([0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 0, 0, 2, 0, 0, 3], 4) * ~np.isin(corners, [2, 16])
    islands = np.unique(corners + 25 * labels, return_inverse=True)[1].astype(np.int32)
    cage = make_cage(points, faces, creases={(6, 7): 1.5}, keep_corners=False)
    stencils, rows = refinement.subdivide_corners(cage, CATMULL_CLARK, 2, islands, rule)
    assert np.sum((stencils @ np.sin(islands**2))[rows] ** 2) == pytest.approx(squares, abs=2e-3)


def test_a_fading_crease_matches_opensubdiv():
    """The figure is from Pixar's regression baseline, catmark_cube_creases1_level0.obj."""
    points, faces = CUBE
    edges = {tuple(sorted((face[k - 1], face[k]))): 5 for face in faces for k in range(4)}
    cage = make_cage(points, faces, creases=edges | {(6, 7): 0.1})
    refined = refinement.subdivide(cage, CATMULL_CLARK, 1).stencils @ points
    on_the_crease = refined[(refined[:, :2] > 0.5).all(axis=1)]
    assert set(on_the_crease[:, 2].round(5)) == {-1, 0, 1}
    assert np.allclose(np.hypot(*on_the_crease[:, :2].T), 1.096016, atol=1e-5)
