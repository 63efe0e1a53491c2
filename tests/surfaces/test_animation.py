"""Clips, playback and the hierarchy under them. No device."""

import pickle

import numpy as np
import pytest
from calls import calls_of
from surfaces.gltf_oracle import matrix, sample

import deltaview as dv

QUARTER_TURN = (0, 0, 0.5**0.5, 0.5**0.5)


def keys(random, interpolation, *shape):
    times = np.cumsum(random.uniform(0.1, 1, random.integers(1, 6)))
    return times, random.normal(size=(len(times), *[3] * (interpolation == "cubic"), *shape)), interpolation


def walker():
    """A scene whose "leg" moves along x for a second in "walk", and turns in "turn"."""
    scene = dv.Scene()
    leg = scene.add(name="leg", position=(0, 5, 0))
    walk = dv.Clip("walk", [dv.Channel(leg, "position", [0, 1], [(0, 0, 0), (1, 0, 0)])])
    run = dv.Clip("run", [dv.Channel(leg, "position", [0, 1], [(0, 0, 0), (3, 0, 0)])])
    turn = dv.Clip("turn", [dv.Channel(leg, "rotation", [0, 1], [(0, 0, 0, 1), QUARTER_TURN])])
    scene.animation.add(walk, run, turn)
    return scene


def test_every_kind_of_channel_follows_the_gltf_specification():
    random, scene = np.random.default_rng(0), dv.Scene()
    channels = {}
    for interpolation in ("step", "linear", "cubic") * 3:
        obj = scene.add(parent=random.choice([None, *scene.objects]))
        morph, cloud = dv.Morph(np.zeros((3, 1, 3))), dv.Points(np.zeros((5, 3)))
        channels[obj, "position"] = keys(random, interpolation, 3)
        channels[obj, "rotation"] = keys(random, interpolation, 4)
        channels[obj, "scale"] = keys(random, interpolation, 3)
        channels[morph, "weights"] = keys(random, interpolation, 3)
        channels[cloud, "position"] = keys(random, interpolation, 5, 3)
    scene.animation.add(dv.Clip("all", [dv.Channel(*key, *given) for key, given in channels.items()]))

    on_a_key = [given[0][-1] for given in channels.values()][:5]
    for time in (-1, *random.uniform(0, 3, 6), *on_a_key, 9):
        scene.time = time
        values = {key: sample(*given, time, key[1] == "rotation") for key, given in channels.items()}
        for (target, name), value in values.items():
            if name == "rotation":
                expected = matrix(values[target, "position"], value, values[target, "scale"])
                above = np.eye(4) if target.parent is None else target.parent.world_transform
                assert np.allclose(target.transform, expected, atol=1e-5)
                assert np.allclose(target.world_transform, above @ target.transform)
            elif not isinstance(target, dv.Object):
                assert np.allclose(
                    target.weights if name == "weights" else target.positions, value, atol=1e-5
                )


def test_what_no_channel_drives_stays_as_it_was():
    scene = dv.Scene()
    plain = scene.add(transform=matrix((1, 2, 3), QUARTER_TURN, (2, 3, 4)))
    mirrored = scene.add(transform=matrix(scale=(1, -1, 1)))
    growing = scene.add(transform=matrix(rotation=QUARTER_TURN))
    channels = [dv.Channel(obj, "rotation", [0], [(1, 0, 0, 0)]) for obj in (plain, mirrored)]
    channels.append(dv.Channel(growing, "scale", [0], [(1, 2, 3)]))
    scene.animation.add(dv.Clip("pose", channels, rest={mirrored: ((0, 0, 0, 1), (1, -1, 1))}))
    assert np.allclose(plain.transform, matrix((1, 2, 3), (1, 0, 0, 0), (2, 3, 4)), atol=1e-6)
    assert np.allclose(mirrored.transform, matrix(rotation=(1, 0, 0, 0), scale=(1, -1, 1)))
    assert np.allclose(growing.transform, matrix(rotation=QUARTER_TURN, scale=(1, 2, 3)), atol=1e-6)


def test_clips_that_do_not_conflict_play_and_the_others_can_be_chosen():
    scene = walker()
    scene.time = 1
    assert scene.animation.playing == ("walk", "turn")
    assert np.allclose(scene["leg"].transform, matrix((1, 0, 0), QUARTER_TURN), atol=1e-6)
    scene.animation.play("walk", "run")
    assert np.allclose(scene["leg"].transform, matrix((3, 0, 0)))
    scene.animation.play()
    scene.time = 0.5
    assert np.allclose(scene["leg"].transform, matrix((0, 5, 0)))
    scene.animation.play("run", "turn")
    scene.animation.remove("turn")
    assert np.allclose(scene["leg"].transform, matrix((1.5, 0, 0)))
    assert (list(scene.animation.clips), scene.animation.playing) == (["walk", "run"], ("run",))
    with pytest.raises(dv.Error, match="did you mean 'walk'"):
        scene.animation.play("Walk")


def test_each_copy_of_a_scene_has_its_own_clock_and_clips():
    model, scene = walker(), dv.Scene()
    scene.time = 0.25
    roots = [scene.add(model) for _ in range(4)]
    assert roots[0].children[0].position[0] == 0.25
    roots[1].animation.offset = 0.5
    roots[2].animation.play("run")
    roots[3].animation.speed, roots[3].animation.loop = -5, True
    assert [root.children[0].position[0] for root in roots] == [0.25, 0.75, 0.75, 0.75]
    scene.time = 0.75
    assert [root.children[0].position[0] for root in roots] == [0.75, 1, 2.25, 0.25]
    assert model["leg"].position[0] == 0

    outer = pickle.loads(pickle.dumps(scene))
    outer.add(outer)
    outer.time = 0.5
    assert [obj.position[0] for obj in outer if obj.name == "leg"] == [0.5, 1, 1.5, 0.5] * 2


def test_copies_share_geometry_unless_its_streams_are_animated():
    model, scene = dv.Scene(), dv.Scene()
    still, wavy, morph = dv.geometry.plane(), dv.geometry.plane(), dv.Morph(np.ones((1, 4, 3)))
    model.add(still, deformers=[morph])
    model.add(wavy)
    rising = dv.Channel(wavy, "position", [0, 1], [wavy.positions, wavy.positions + 1])
    model.animation.add(dv.Clip("wave", [rising, dv.Channel(morph, "weights", [0, 1], [[0], [1]])]))
    first, second = scene.add(model), scene.add(model)
    second.animation.offset = 0.5
    scene.time = 0.25
    assert first.children[0].geometry is second.children[0].geometry is still
    assert [root.children[0].deformers[0].weights[0] for root in (first, second)] == [0.25, 0.75]
    assert [root.children[1].geometry.positions[0, 2] for root in (first, second)] == [0.25, 0.75]


def test_visibility_and_integer_streams_step():
    scene = dv.Scene()
    obj = scene.add(dv.Points([(0, 0, 0)], label=[0]))
    channels = [
        dv.Channel(obj, "visible", [0, 1], [1, 0]),
        dv.Channel(obj.geometry, "label", [0, 1], [[2], [7]]),
    ]
    scene.animation.add(dv.Clip("blink", channels))
    for scene.time, visible, label in ((0.9, True, 2), (1, False, 7)):
        assert (obj.visible, obj.geometry["label"].tolist()) == (visible, [label])
        assert obj.geometry["label"].dtype.kind == "i"


def test_a_removed_object_is_not_driven_and_neither_is_the_one_that_takes_its_slot():
    scene = walker()
    scene.time = 0.5
    slot = scene["leg"].slot
    scene.remove(scene["leg"])
    newcomer = scene.add()
    scene.time = 1
    assert newcomer.slot == slot
    assert np.array_equal(newcomer.transform, np.eye(4))


def test_posing_a_crowd_makes_as_many_calls_whatever_its_size():
    def calls(count):
        model, scene = walker(), dv.Scene()
        for number in range(count):
            scene.add(model).animation.offset = number / count

        def step():
            scene.time += 0.1
            scene.transforms.resolve()

        return [calls_of(step) for _ in range(3)][-1]

    assert 0 < calls(300) == calls(100)


@pytest.mark.parametrize("window", [2, 300], ids=["deep", "bushy"])
def test_world_transforms_follow_any_part_of_a_hierarchy(window):
    random, scene = np.random.default_rng(0), dv.Scene()
    objects = [scene.add()]
    for _ in range(300):
        objects.append(scene.add(parent=random.choice(objects[-window:])))
    for count in (301, 1, 7):
        moved = list(random.choice(objects, count, replace=False))
        scene.set_transforms(moved, [matrix(random.normal(size=3), random.normal(size=4)) for _ in moved])
        objects[150].position = random.normal(size=3)
        expected = {None: np.eye(4)}
        for obj in objects:
            expected[obj] = expected[obj.parent] @ obj.transform
            assert np.allclose(obj.world_transform, expected[obj])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("colour", [0], [(0, 0, 0)]), "must be one of 'position'"),
        (("position", [], []), "one or more"),
        (("position", [1, 0], np.zeros((2, 3))), "key 1 is at 0"),
        (("position", [0, np.nan], np.zeros((2, 3))), "times must be finite"),
        (("position", [0, 1], np.zeros((3, 3))), r"shape \(2, 3\)"),
        (("position", [0, 1], np.zeros((2, 3)), "cubic"), r"shape \(2, 3, 3\)"),
        (("position", [0], [(0, np.inf, 0)]), "must be finite"),
        (("position", [0], [(0, 0, 0)], "bezier"), "interpolation"),
    ],
)
def test_bad_channels_are_refused(arguments, message):
    with pytest.raises(dv.Error, match=message):
        dv.Channel(dv.Scene().add(), *arguments)


def test_bad_clips_are_refused_and_nothing_is_added():
    scene = walker()
    stranger = dv.Clip("stranger", [dv.Channel(dv.Scene().add(), "visible", [0], [1])])
    for clip, message in (
        (stranger, "not in this scene"),
        (dv.Clip("walk", []), "already"),
        ("walk", "dv.Clip"),
    ):
        with pytest.raises(dv.Error, match=message):
            scene.animation.add(dv.Clip("good", []), clip)
    assert list(scene.animation.clips) == ["walk", "run", "turn"]


def test_a_new_member_of_a_crowd_costs_the_same_whatever_its_size():
    def calls(count):
        model, scene, newcomers = walker(), dv.Scene(), []
        for _ in range(count):
            scene.add(model)
        scene.time = 0.1

        def join():
            newcomers.append(scene.add(model))
            scene.time = 0.2

        made = calls_of(join)
        first = scene.objects[0]
        for own, other in zip(newcomers[0].subtree(), first.subtree(), strict=True):
            assert np.array_equal(own.transform, other.transform)
        return made

    assert calls(300) < 1.1 * calls(30)


@pytest.mark.parametrize("kind", [dv.Points, lambda points: dv.Mesh(points, [(0, 1, 2)])])
def test_a_clip_that_no_longer_fits_says_so_and_can_be_stopped(kind):
    scene, geometry = dv.Scene(), kind(np.eye(3))
    scene.add(geometry)
    scene.animation.add(
        dv.Clip("grow", [dv.Channel(geometry, "position", [0, 1], [np.eye(3), 2 * np.eye(3)])])
    )
    geometry.append([(5, 5, 5)])
    with pytest.raises(dv.Error, match="sets 3 rows of 'position'"):
        scene.time = 0.5
    scene.animation.remove("grow")
    scene.time = 0.5
    assert geometry.positions.tolist() == [*np.eye(3).tolist(), [5, 5, 5]]
