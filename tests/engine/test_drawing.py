"""Pictures against closed forms."""

import numpy as np
import pytest
from pictures import FLAT, difference, quad
from pyglm import glm

import deltaview as dv
from deltaview.geometry.colors import to_linear, to_srgb
from deltaview.shaders import Lambert, Normals, Unlit

RED, GREEN, BLUE, WHITE, BLACK = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255] * 3, [0] * 3
both_rasterizers = pytest.mark.parametrize("rasterizer", ["raster", "compute"])


@pytest.fixture
def scene():
    return dv.Scene(background="black")


def coverage(frame):
    return to_linear(frame.pixels[..., 0] / 255).sum()


@pytest.mark.parametrize("samples", [1, 4])
def test_every_unlit_level_comes_out_as_typed(scene, renderer_for, samples):
    levels = np.arange(256, dtype=np.uint8)
    cells = dv.geometry.plane(2, 16)
    cells["color"] = dv.per_face(np.stack([levels, levels[::-1], levels // 2], axis=1))
    scene.add(cells, Unlit())
    pixels = renderer_for(scene, (16, 16), samples).render(FLAT).pixels.reshape(-1, 4)
    assert np.array_equal(pixels, np.stack([levels, levels[::-1], levels // 2, np.full(256, 255)], axis=1))


@both_rasterizers
def test_uv_zero_is_the_top_left_of_an_image(scene, renderer_for, rasterizer):
    image = np.array([[RED, GREEN], [BLUE, [10, 128, 200]]], np.uint8)
    scene.add(dv.geometry.plane(2), Unlit(color_map=dv.Texture(image, filter="nearest")))
    pixels = renderer_for(scene, rasterizer=rasterizer).render(FLAT).pixels
    assert np.array_equal(pixels[16::32, 16::32, :3], image)


@both_rasterizers
def test_mipmaps_average_in_linear_light(scene, renderer_for, rasterizer):
    checks = np.indices((256, 256)).sum(axis=0) % 2 * np.uint8(255)
    scene.add(dv.geometry.plane(2), Unlit(color_map=checks.astype(np.uint8)))
    assert (
        np.abs(
            renderer_for(scene, (10, 10), rasterizer=rasterizer).render(FLAT).pixels[..., :3] - 187.5
        ).max()
        < 2
    )


def test_concave_polygons_cover_their_area(scene, renderer_for):
    comb = [(-4, -4), (4, -4), (4, 4), (2, 4), (2, -2), (-2, -2), (-2, 4), (-4, 4)]
    dart = [(-1, 0), (0, 1), (1, 0), (0, 4)]
    scene.add(
        dv.Mesh(np.pad(comb + dart, [(0, 0), (0, 1)]) / 4, [range(8), range(8, 12)]), Unlit(side="front")
    )
    assert coverage(renderer_for(scene, samples=4).render(FLAT)) == pytest.approx((40 + 3) * 64, rel=0.002)


def test_one_mesh_carries_several_materials(scene, renderer_for):
    mesh = dv.geometry.plane(2, (3, 1))
    scene.add(mesh, Unlit(color="red"), faces=[0])
    scene.add(mesh, Unlit(color="blue"), faces=[False, False, True])
    assert renderer_for(scene, (3, 3)).render(FLAT).pixels[1, :, :3].tolist() == [RED, BLACK, BLUE]


@both_rasterizers
def test_normals_and_sides_survive_mirroring_and_stretching(scene, renderer_for, rasterizer):
    matrix = np.diag([-1, 0.5, 0.8, 1])
    scene.add(dv.geometry.sphere(1, 96), Normals(side="front"), transform=matrix)
    frame = renderer_for(scene, rasterizer=rasterizer).render(FLAT)
    x, y = (40.5 / 32 - 1), (1 - 25.5 / 32)
    normal = np.array([x, y / 0.25, np.sqrt(1 - x * x - 4 * y * y) / 0.8])
    assert np.abs(frame.pixels[25, 40, :3] - 127.5 * (1 + normal / np.linalg.norm(normal))).max() < 1.5


def test_points_and_lines_are_sized_in_pixels_and_skip_gaps(scene, renderer_for):
    renderer = renderer_for(scene, samples=4)
    points = scene.add(dv.Points([(0, 0, 0), (np.nan, 0, 0), (0.6, 0.6, -50)], size=[20, 30, 10]), Unlit())
    assert coverage(renderer.render(FLAT)) == pytest.approx(np.pi * (100 + 25), rel=0.02)
    points.geometry = dv.Lines([(-0.5, 0, 0), (0.5, 0.1, 0), (np.inf, 0, 0)])
    points.shaders[0].size = 6
    frame = renderer.render(FLAT)
    assert coverage(frame) == pytest.approx(6 * np.hypot(32, 3.2) + np.pi * 9, rel=0.02)
    assert len(np.unique(frame.pixels[..., 0])) == 5


def test_a_line_through_the_eye_plane_keeps_its_width(scene, renderer_for):
    scene.add(dv.Lines([(0, -1, -1e4), (0, -1, 50)]), Unlit(size=4))
    pixels = renderer_for(scene, samples=4).render(dv.Camera()).pixels
    assert (pixels[36:, :, 0] == 255).sum(axis=1).tolist() == [4] * 28


@both_rasterizers
def test_instances_equal_objects(scene, renderer_for, rasterizer):
    random, box, singles = np.random.default_rng(1), dv.geometry.box(0.3), dv.Scene(background="black")
    places, turns = random.uniform(-1, 1, (12, 3)), random.normal(size=(12, 4))
    scales, colors = random.uniform(0.5, 2, (12, 3)) * (1, -1, 1), random.random((12, 3))
    for place, (x, y, z, w), scale, color in zip(places, turns, scales, colors, strict=True):
        matrix = glm.translate(glm.vec3(*place)) * glm.mat4_cast(glm.normalize(glm.quat(w, x, y, z)))
        singles.add(box, Lambert(color=color), transform=glm.scale(matrix, glm.vec3(*scale)))
    copies = dv.Instances(box, places, rotation=turns, scale=scales, color=colors)
    scene.add(copies, Lambert())
    renderer = renderer_for(scene, rasterizer=rasterizer)
    frame = renderer.render(dv.Camera())
    assert (difference(frame, renderer_for(singles).render(dv.Camera())) > 1).sum() <= 2
    copies.edit([3], position=(np.nan, 0, 0))
    after = renderer.render(dv.Camera())
    assert after.stats.uploaded == {"position": 12}
    assert difference(frame, after).any()


def test_culling_follows_a_deformation_into_view(scene, renderer_for):
    mesh = dv.geometry.plane(2, 20)
    mesh.positions = mesh.positions + np.array([50, 0, 0])
    scene.add(mesh, Unlit())
    renderer = renderer_for(scene)
    assert coverage(renderer.render(dv.Camera())) == 0
    mesh.edit([210, 211, 231], position=[(0, 1, 0), (1, 0, 0), (0, 0, 0)])
    assert coverage(renderer.render(dv.Camera())) > 0


@both_rasterizers
def test_map_coordinates_are_drawn_and_picked_without_jitter(scene, renderer_for, rasterizer):
    far, near = np.array([500_000.3, 5_000_000.7, 2000.1]), dv.Scene(background="black")
    local = quad((-0.5, 0.5), (-0.5, 0.5))
    near.add(local, Unlit())
    obj = scene.add(dv.Mesh(local.positions + far, local.faces), Unlit())
    renderer, reference = (renderer_for(each, samples=4, rasterizer=rasterizer) for each in (scene, near))
    for step in range(5):
        eye = np.array([0.013 * step, 0.021 * step, 2])
        frame = renderer.render(dv.Camera(far + eye, far))
        assert (difference(frame, reference.render(dv.Camera(eye))) > 0).sum() <= 2
    assert np.abs(renderer.pick(32, 32).position - far).max() < 0.026
    assert np.abs(renderer.read(obj, "position") - obj.geometry.positions).max() < 1e-6


@both_rasterizers
def test_aovs_unproject_onto_the_scene(scene, renderer_for, rasterizer):
    sphere = dv.geometry.sphere(0.5, 64)
    sphere["label"] = dv.per_face(np.full(len(sphere.faces), 2**30 + 1))
    obj = scene.add(sphere, Unlit(color=(1, 0.5, 0)), position=(0.2, 0, 3))
    intrinsics = np.array([[90, 2, 30], [0, 80, 26], [0, 0, 1]])
    camera = dv.Camera.pinhole(intrinsics, np.eye(4), (64, 48))
    names = ["depth", "normal", "object_id", "albedo", "linear", "label"]
    aovs = renderer_for(scene, (64, 48), rasterizer=rasterizer).render(camera, names).aovs
    rows, columns = np.nonzero(hit := aovs["object_id"] == obj.id)
    points = np.linalg.solve(intrinsics, [columns, rows, np.ones(len(rows))]).T * aovs["depth"][hit, None]
    assert len(points) > 500
    assert np.abs(np.linalg.norm(points - obj.position, axis=1) - 0.5).max() < 2e-3
    assert np.abs((points - obj.position) / 0.5 - aovs["normal"][hit]).max() < 0.02
    assert np.isinf(aovs["depth"][~hit]).all()
    assert np.array_equal(aovs["label"], np.where(hit, 2**30 + 1, 0))
    assert np.allclose(aovs["albedo"][hit], (1, 0.214, 0), atol=1e-3)
    assert np.allclose(aovs["linear"][hit], (1, 0.214, 0, 1), atol=1e-3)


def test_an_unknown_aov_is_named(scene, renderer_for):
    scene.add(quad(), Unlit())
    with pytest.raises(dv.Error, match="'dpeth'"):
        renderer_for(scene).render(FLAT, ["dpeth"])


@pytest.mark.parametrize(
    "projection", [glm.perspective(glm.radians(45), 1, 0.1, 50), glm.ortho(-1, 1, -1, 1, 0.1, 50)]
)
def test_raw_matrices_equal_the_camera_that_they_describe(scene, renderer_for, projection):
    scene.add(dv.geometry.box(), Unlit())
    eye = (1, 2, 3)
    plain = dv.Camera(eye, height=None if projection[2][3] else 2)
    view = glm.lookAt(glm.vec3(eye), glm.vec3(0), glm.vec3(0, 1, 0))
    renderer = renderer_for(scene)
    for raw in (
        dv.Camera.from_matrices(view, projection),
        dv.Camera.from_matrices(np.eye(4), projection * view),
    ):
        assert not difference(renderer.render(raw), renderer.render(plain)).any()
        assert np.allclose(raw.ray(5, 9, (64, 64))[1], plain.ray(5, 9, (64, 64))[1], atol=1e-5)
        assert (raw.fov, raw.height) == pytest.approx((plain.fov, plain.height))


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (lambda: dv.Camera.pinhole([[50, 0, 20], [0, 60, 40], [0, 0, 1]], np.eye(4), (64, 64)), "fov"),
        (lambda: dv.Camera.from_matrices(np.eye(4), glm.frustum(-1, 2, -1, 2, 1, 9)), "fov"),
        (lambda: dv.Camera.from_matrices(np.eye(4), glm.frustum(-1, 2, -1, 2, 1, 9)), "height"),
        (lambda: dv.Camera.from_matrices(np.eye(4), glm.ortho(-1, 2, -1, 2, 1, 9)), "height"),
    ],
)
def test_a_new_fov_or_height_replaces_a_given_projection(make, setting):
    camera, points = make(), [(0.3, 0.2, 5), (0.3, 0.2, -5)]
    given = camera.project(points, (64, 64))
    setattr(camera, setting, getattr(camera, setting))
    assert np.array_equal(camera.project(points, (64, 64)), given)
    setattr(camera, setting, 20)
    plain = dv.Camera(camera.position, camera.target, camera.up, **{setting: 20})
    assert np.allclose(camera.project(points, (64, 64)), plain.project(points, (64, 64)))


@pytest.mark.parametrize("lens", [glm.frustum, glm.ortho])
@pytest.mark.parametrize(("near", "far"), [(2, None), (None, 5), (0.5, 30)])
def test_near_and_far_replace_the_planes_of_a_given_projection(lens, near, far):
    def camera(near, far):
        half = near if lens is glm.frustum else 1
        view = glm.lookAt((3, 2, 4), (0, 0, 0), (0, 1, 0))
        return dv.Camera.from_matrices(view, 2 * lens(-half, 2 * half, -half, half, near, far))

    edited, expected = camera(1, 9), camera(near or 1, far or 9)
    edited.near, edited.far = near, far
    if lens is glm.ortho:  # whose eye is on the near plane of its matrix
        expected = camera(1 + (near or 0), 1 + (far or 8))
    points = np.c_[np.random.default_rng(0).random((5, 3)), np.ones(5)]
    seen = []
    for view in (each.view((9, 9)) for each in (edited, expected)):
        clip = (points - (*view.eye, 0)) @ np.array(view.clip_from_relative).T
        seen.append(clip / clip[:, 3:])
    assert np.allclose(*seen, atol=1e-5)
    edited.near = 40
    with pytest.raises(dv.Error, match="near < far"):
        edited.view((9, 9))


def test_a_pinhole_keeps_its_lens_through_a_spell_of_being_orthographic():
    intrinsics = [[50, 0, 20], [0, 60, 40], [0, 0, 1]]
    camera = dv.Camera.pinhole(intrinsics, np.eye(4), (64, 64))
    camera.height = 2
    assert camera.view((64, 64)).orthographic
    camera.height = None
    assert np.allclose(camera.K((64, 64)), intrinsics)


def test_near_and_far_need_no_tuning(scene, renderer_for):
    scene.add(quad((-1e-4, 0), (-1, 1), z=3.999), Unlit(color="red"))
    scene.add(quad((0, 1e9), (-1e9, 1e9), z=-1e8), Unlit(color="blue"))
    scene.add(quad((0, 1e9), (-1e9, 1e9), z=-1.001e8), Unlit(color="lime"))
    assert renderer_for(scene).render(dv.Camera()).pixels[32, [30, 50], :3].tolist() == [RED, BLUE]


def test_clipping_holds_for_children_picks_and_aovs(scene, renderer_for):
    group = scene.add()
    scene.add(quad(), Unlit(), parent=group)
    renderer = renderer_for(scene)
    group.clip = (1, 0, 0, -0.5)
    frame = renderer.render(FLAT, ["object_id"])
    assert coverage(frame) == np.count_nonzero(frame.aovs["object_id"]) == 16 * 64
    assert renderer.pick(20, 20) is None
    assert renderer.pick(60, 20) is not None


def test_nothing_shows_of_what_is_clipped_under_multisampling():
    scene = dv.Scene((0, 0, 0, 0))
    scene.add(dv.geometry.sphere(), Unlit()).clip = (-1, 0, 0, -0.7)
    camera = dv.Camera((2.4, 1.2, 2.4))
    with dv.Renderer(scene, (480, 360)) as renderer:
        shown = renderer.render(camera).pixels[..., 3] > 0
    padded = np.pad(shown, 1).astype(int)
    neighbours = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).sum(axis=(2, 3)) - shown
    assert shown.any()
    assert neighbours[shown].min() > 0


@pytest.mark.parametrize("name", ["limits", "clim", "vmin"])
def test_a_colour_map_points_to_its_range(name):
    with pytest.raises(dv.Error, match="did you mean 'range'"):
        dv.shaders.ColorMap("heat", **{name: (0, 1)})
    with pytest.raises(dv.Error, match="range"):
        setattr(dv.shaders.ColorMap("heat"), name, (0, 1))


def test_a_missing_stream_is_named_with_the_nearest(scene, renderer_for):
    scene.add(dv.Points([(0, 0, 0)], von_Mises=[1.0]), dv.shaders.ColorMap("von Mises"))
    with pytest.raises(dv.Error, match="did you mean 'von_Mises'"):
        renderer_for(scene).render(FLAT)


def test_exposure_and_neutral_tones_follow_their_formulas(scene, renderer_for):
    scene.add(quad(), Unlit(color=(1, 1, 1)))
    renderer = renderer_for(scene, exposure=-2)
    assert renderer.render(FLAT).pixels[0, 0, 0] == round(255 * float(to_srgb(np.array(0.25))))
    renderer.options.tone_mapping, renderer.options.exposure = "neutral", 1
    peak = 1 - 0.24**2 / (1.96 + 0.24 - 0.76)
    assert renderer.render(FLAT).pixels[0, 0, 0] == round(255 * float(to_srgb(np.array(peak))))


def test_submitted_frames_show_the_scene_as_it_was(scene, renderer_for):
    shader = scene.add(quad(), Unlit()).shaders[0]
    renderer, pending = renderer_for(scene), []
    for level in range(20):
        shader.color = np.array([level, 0, 0], np.uint8)
        pending.append(renderer.submit(FLAT))
    early = pending[0].result().pixels[3:5]
    renderer.close()
    assert [frame.result().pixels[9, 9, 0] for frame in pending] == list(range(20))
    assert (early == (0, 0, 0, 255)).all()
