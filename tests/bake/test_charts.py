"""Coverage, padding, and choosing or making UVs."""

import sys

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import deltaview as dv
from deltaview.tools.bake import Baker


def flat_scene(uv, faces):
    scene = dv.Scene()
    return scene, scene.add(dv.Mesh(np.c_[uv, np.ones(len(uv))], faces, uv=uv))


def test_a_sliver_gets_exactly_the_texels_that_it_touches():
    uv = np.array([(0.07, 0.115), (0.93, 0.64), (0.93, 0.6401)])
    scene, obj = flat_scene(uv, [(0, 1, 2)])
    outline = np.linspace(uv[0], uv[1:], 200_000).reshape(-1, 2)
    expected = np.zeros((16, 16), bool)
    expected[tuple((outline * 16).astype(int).T[::-1])] = True
    with Baker(scene) as baker:
        baked = baker.bake(obj, "position", 16, padding=0)
    assert ((baked.pixels[..., 2] > 0) == expected).all() and baked.texels == expected.sum()


def test_padding_repeats_the_nearest_chart():
    uv = np.array([(0.1, 0.1), (0.3, 0.1), (0.1, 0.3), (0.9, 0.9), (0.6, 0.9), (0.9, 0.7)])
    scene, obj = flat_scene(uv, [(0, 1, 2), (3, 4, 5)])
    bare, near, full = (dv.bake(scene, obj, "position", 40, padding=padding) for padding in (0, 3, None))
    away = distance_transform_edt(bare[..., 2] == 0)
    assert ((near[..., 2] > 0) == (away <= 3)).all()
    assert (full[away == 0] == bare[away == 0]).all()
    centres = (np.dstack(np.mgrid[:40, :40][::-1]) + 0.5) / 40
    assert (np.abs(np.linalg.norm(full[..., :2] - centres, axis=2) * 40 - away) < 1 + 0.05 * away).all()


def bumpy_quads():
    ball = dv.geometry.sphere(segments=(16, 8))
    return dv.Mesh(
        ball.positions * np.random.default_rng(0).uniform(0.8, 1, (len(ball.positions), 1)), ball.faces
    )


def folded():
    uv = [(0, 0), (0.5, 0), (0, 0.5), (0.1, 0.1), (0.5, 0.1), (0.1, 0.5)]
    return dv.Mesh(np.c_[uv, [0, 0, 0, 1, 1, 1]], [(0, 1, 2), (3, 4, 5)], uv=uv)


def with_uv(change):
    plane = dv.geometry.plane(1e-4)
    plane["uv"] = change(plane["uv"])
    return plane


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (dv.geometry.box, "uv1"),
        (bumpy_quads, "uv"),
        (folded, "uv1"),
        (lambda: with_uv(lambda uv: uv * 3), "uv1"),
        (lambda: with_uv(lambda uv: uv * 0), "uv1"),
        (lambda: dv.Subdivision(dv.geometry.box(), 1), "uv1"),
    ],
)
def test_unfit_uvs_are_kept_and_a_set_is_made_that_shows_no_seam(renderer_for, make, name):
    scene, geometry = dv.Scene(), make()
    obj, before = scene.add(geometry), {stream: geometry[stream].copy() for stream in geometry}
    with Baker(scene) as baker:
        baked = baker.bake(obj, "position", 128)
        made = geometry[name].copy()
        assert baker.bake(obj, "position", 8).uv == baked.uv == name
    assert set(geometry) == {*before, name} and (geometry[name] == made).all()
    assert all((geometry[stream] == values).all() for stream, values in before.items())

    baked.apply(obj)
    obj.shaders[0].color_map = dv.Texture(baked.pixels - baked.span[0], uv=name, mipmaps=False, wrap="clamp")
    camera = dv.Camera.framing(scene, direction=(1, 2, 3))
    seen = renderer_for(scene).render(camera, aovs=["albedo", "position", "object_id"]).aovs
    error = np.abs(seen["albedo"] + baked.span[0] - seen["position"])[seen["object_id"] > 0]
    assert error.max() < 0.03 * np.ptp(baked.span)


def test_each_part_of_a_mesh_covers_its_own_faces():
    scene, plane = dv.Scene(), dv.geometry.plane(1, (2, 1))
    left = scene.add(plane, faces=[0], position=(0, 0, 1))
    covered = dv.bake(scene, left, "position", 8, padding=0)[..., 2] > 0
    assert covered[:, :4].all() and not covered[:, 4:].any()


def test_two_unfit_sets_are_refused_unless_one_is_chosen():
    scene, box = dv.Scene(), dv.geometry.box()
    box["uv1"] = dv.per_corner(box["uv"] + 2)
    obj = scene.add(box)
    with pytest.raises(dv.Error, match="uv overlaps and its uv1 leaves the map"):
        dv.bake(scene, obj, "position", 8)
    assert np.abs(dv.bake(scene, obj, "position", 8, uv="uv")).max() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "lihgtmap"}, "did you mean 'lightmap'"),
        ({"size": 0}, "size"),
        ({"size": 10**6}, "at most 16,384"),
        ({"samples": 2.5}, "whole number"),
        ({"sample": 2}, "did you mean 'samples'"),
        ({"distance": 0}, "above 0"),
        ({"bounces": 2}, "it is for lightmap"),
        ({"uv": "uv1"}, "is missing"),
        ({"kind": "normal"}, "needs a detailed mesh"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    scene = dv.Scene()
    with pytest.raises(dv.Error, match=message):
        dv.bake(scene, scene.add(dv.geometry.plane()), **{"kind": "ao", "size": 4} | arguments)


def test_objects_that_cannot_be_baked_say_why():
    scene, plane = dv.Scene(), dv.geometry.plane()
    hidden = scene.add(plane)
    hidden.visible = False
    cases = {
        "hidden": hidden,
        "no faces": scene.add(dv.Points(plane.positions)),
        "copies": scene.add(dv.Instances(plane, plane.positions)),
        "empty": scene.add(dv.Mesh(plane.positions, [])),
        "area": scene.add(dv.Mesh(np.outer([0, 1, 2], [1, 0, 0]), [(0, 1, 2)], uv=np.eye(3, 2))),
        "scene": dv.Scene().add(plane),
    }
    for message, obj in cases.items():
        with pytest.raises(dv.Error, match=message):
            dv.bake(scene, obj, "position", 4)


def test_uvs_are_made_without_xatlas_in_this_process_where_it_could_hang():
    scene, box = dv.Scene(), dv.geometry.box()
    mesh = dv.Mesh(box.positions, box.faces)
    dv.bake(scene, scene.add(mesh), "ao", size=64, samples=1)
    assert "uv" in mesh and "xatlas" not in sys.modules


def test_a_failure_of_xatlas_names_its_cause_and_leaves_the_mesh_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "xatlas.py").write_text("raise MemoryError('no room for charts')")
    monkeypatch.syspath_prepend(tmp_path)
    scene, box = dv.Scene(), dv.geometry.box()
    mesh = dv.Mesh(box.positions, box.faces)
    with pytest.raises(dv.Error, match="no room for charts"):
        dv.bake(scene, scene.add(mesh), "ao", size=64, samples=1)
    assert list(mesh) == ["position"]
