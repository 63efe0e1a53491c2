"""CUDA arrays go in by NumPy's contract. Each test makes the same calls with NumPy, and compares."""

import copy
import pickle

import numpy as np
import pytest

import deltaview as dv

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
rng = np.random.default_rng


def grid(side=24):
    x, y = np.meshgrid(*[np.linspace(-0.9, 0.9, side)] * 2)
    corner = (np.arange(side - 1) + side * np.arange(side - 1)[:, None]).reshape(-1, 1)
    faces = np.concatenate([corner + np.array([0, 1, side + 1]), corner + np.array([0, side + 1, side])])
    return np.c_[x.ravel(), y.ravel(), np.zeros(side * side)].astype("f4"), faces


def test_every_type_and_stride(library):
    keys = [np.s_[:400, :3], np.s_[1:801:2, 2:], np.s_[:400, ::2]]
    keys += [np.s_[399::-1, 4:1:-1]] * (library.name != "torch")  # which has no negative strides
    host, device = dv.Points(np.zeros((400, 3))), dv.Points(np.zeros((400, 3)))
    for dtype in TYPES:
        values = (
            rng(0).uniform(-100, 100, (802, 5)) if dtype[0] in "fi" else rng(0).uniform(0, 2, (802, 5)) ** 7
        ).astype(dtype)
        for key in keys:
            given = library.to(values, key)
            host.positions = host["data"] = host["color"] = values[key]
            with library.on_device_only():
                device.positions = device["data"] = device["color"] = given
                np.testing.assert_array_equal(device.bounds, host.bounds)
            for name in ("position", "data", "color"):
                np.testing.assert_allclose(device[name], host[name], 2e-7 * (name == "color"), strict=True)


def test_floats_are_rounded_as_numpy_does(library):
    halves = np.arange(2**16, dtype="u2").view("f2")[::7]
    doubles = np.r_[
        rng(1).normal(size=3000) * 10.0 ** rng(2).integers(-30, 45, 3000), 0, 1 + 2.0**-24, np.nan, -np.inf
    ]
    for values in (halves, doubles):
        points = dv.Points(np.zeros((len(values), 3)), size=library.to(values))
        with np.errstate(over="ignore", invalid="ignore"):
            np.testing.assert_array_equal(points["size"], values.astype("f4"))


def test_edits_mix_with_the_hosts(library):
    positions, faces = grid()
    meshes = [dv.Mesh(positions, faces, color=positions, tag=np.arange(len(positions))) for _ in range(2)]
    random = rng(3)
    for step in range(24):
        ids = [random.integers(-99, 500, 90), slice(40, 130), random.random(len(positions)) < 0.2][step % 3]
        count = len(positions[ids])
        streams = {
            "position": random.random((count, 3)),
            "color": random.random([(count, 3), (3,), (count, 4)][step // 8]).astype("f4"),
            "tag": random.integers(0, 99, count) + (0.5 if step == 20 else 0.0),
        }
        meshes[0].edit(ids, **streams)
        if step % 4 < 3:
            streams = {name: library.to(values) for name, values in streams.items()}
            ids = ids if isinstance(ids, slice) or step % 2 else library.to(ids)
        with library.on_device_only():
            meshes[1].edit(ids, **streams)
        for name in streams if step % 5 == 0 or step == 23 else ():
            np.testing.assert_array_equal(meshes[1][name], meshes[0][name], strict=True)


def test_bad_values_raise_at_the_call_and_change_nothing(library):
    positions, faces = grid(6)
    mesh = dv.Mesh(library.to(positions), library.to(faces))
    broken = positions.astype("f8")
    broken[17, 1] = 1e200
    for call, message in [
        (lambda: setattr(mesh, "positions", library.to(broken)), "row 17"),
        (lambda: mesh.edit([5, 9], position=library.to([[0, 0, 0], [np.nan, 0, 0]])), "row 9"),
        (lambda: mesh.edit(library.to([36]), position=(0, 0, 0)), "out of range"),
        (lambda: setattr(mesh, "positions", library.to(positions[:, :2])), r"shape \(N, 3\)"),
        (lambda: setattr(mesh, "faces", library.to(faces + 1)), "out of range"),
        (lambda: mesh.__setitem__("tag", library.to(np.arange(36) + 2**31 - 35)), "beyond 32 bits"),
        (lambda: mesh.__setitem__("heat", library.to(np.zeros(35))), "needs 36"),
        (lambda: mesh.__setitem__("heat", library.to(np.zeros(36, "c8"))), "numbers"),
        (lambda: mesh.__setitem__("heat", library.to(np.zeros((36, 1, 1, 1)))), "shape"),
    ]:
        with pytest.raises(dv.Error, match=message):
            call()
    np.testing.assert_array_equal(mesh.positions, positions)
    assert list(mesh) == ["position"]


def test_values_far_from_zero_keep_their_digits(library):
    positions = grid(4)[0] + np.array([500_000.123, 5_000_000.456, 2000])
    stamps = 1.7e9 + np.arange(16) / 8
    points = dv.Points(library.to(positions), time=library.to(stamps))
    points.edit([2], position=library.to(positions[:1]), time=library.to(stamps[:1]))
    positions[2], stamps[2] = positions[0], stamps[0]
    np.testing.assert_array_equal(points.positions, positions)
    np.testing.assert_array_equal(points["time"], stamps)


def test_a_stream_on_the_device_is_read_copied_and_saved(library, tmp_path):
    positions, faces = grid(5)
    scene, mesh = dv.Scene(), dv.Mesh(positions, faces)
    scene.add(mesh)
    before = mesh.positions
    mesh.positions = library.to(2 * positions)
    doubled = mesh.positions
    mesh.positions = library.to(3 * positions)
    np.testing.assert_array_equal([before, doubled], [positions, 2 * positions])
    assert type(doubled) is np.ndarray and not doubled.flags.writeable
    for suffix in ("ply", "glb", "obj", "dv"):
        dv.save(scene, tmp_path / f"a.{suffix}")
        np.testing.assert_allclose(dv.load(tmp_path / f"a.{suffix}").bounds(), scene.bounds(), atol=1e-6)
    for twin in (copy.copy(mesh), pickle.loads(pickle.dumps(mesh))):
        twin.edit([0], position=(9, 9, 9))
        np.testing.assert_array_equal(twin.positions[1:], mesh.positions[1:])
    np.testing.assert_allclose(dv.Camera.framing(scene).target, 0, atol=1e-6)
    np.testing.assert_array_equal(mesh.positions, 3 * positions)


def test_images_of_every_type(library):
    for dtype, white in [("u1", 255), ("u2", 65535), ("i4", 255), ("?", 1), ("f2", 1), ("f8", 1)]:
        for channels in (0, 1, 2, 3, 4):
            image = (rng(channels).random((20, 31, 4)) * white).astype(dtype)
            key = np.s_[:, ::2, :channels] if channels else np.s_[..., 0]
            given = library.to(image, key)
            with library.on_device_only():
                device, host = dv.Texture(given), dv.Texture(image[key])
            np.testing.assert_array_equal(device.pixels, host.pixels, strict=True)
            assert device.texels.translucent == host.texels.translucent


def test_rows_are_appended_and_removed_on_the_device(library):
    positions, faces = grid()
    results = []
    for to in (np.array, library.to):
        random = rng(4)
        mesh, points = dv.Mesh(positions, faces, heat=positions[:, 0]), dv.Points(np.empty((0, 3)))
        with library.on_device_only():
            for _ in range(4):
                count = mesh.topology.vertex_count
                mesh.append(to(random.random((300, 3))), [(0, count, count + 1)], heat=to(random.random(300)))
                points.append(to(random.random((200, 3))), color=to(random.integers(0, 255, (200, 3), "u1")))
                points.append(random.random((2, 3)))
                for geometry in (mesh, points):
                    geometry.remove(random.integers(0, 200, 20))
        results.append([mesh.positions, mesh["heat"], mesh.faces, points.positions, points["color"]])
    for expected, found in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, 2e-7, strict=True)
