"""What the viewport does for an edit follows the edit, and not the size of the scene or of the picture."""

import numpy as np
import pytest
from calls import calls_of
from gestures import drag, sheet, shown

import deltaview as dv
from deltaview.tools.viewport.panel.rows import TreeRows

BOX, SHADER = dv.geometry.box(0.1), dv.shaders.Lambert()


def delete(viewport, obj):
    viewport.selection = obj
    viewport.delete()


EDITS = {
    "add": lambda viewport, obj: viewport.scene.add(BOX, SHADER),
    "remove": lambda viewport, obj: viewport.scene.remove(obj),
    "rename": lambda viewport, obj: setattr(obj, "name", "another"),
    "reparent": lambda viewport, obj: setattr(obj, "parent", viewport.scene["group"]),
    "select": lambda viewport, obj: setattr(viewport, "selection", obj),
    "delete": delete,
}


def test_the_panel_follows_edits_at_the_same_cost_in_a_larger_scene(viewport_for):
    def costs(count):
        scene = dv.Scene()
        objects = [scene.add(BOX, SHADER, name=f"part {number}") for number in range(count)]
        scene.add(name="group")
        scene.animation.add(dv.Clip("c", [dv.Channel(o, "scale", [0], [(1, 1, 1)]) for o in objects[99:]]))
        viewport, untouched = viewport_for(scene, dv.Camera((9, 0, 4), (9, 0, 0))), iter(objects)
        viewport.hud, viewport.panel, viewport.playing = "status", True, False
        panel, found = viewport._session.panel, {}
        for name, edit in [*EDITS.items()] * 2:
            edit(viewport, next(untouched))
            panel._layout = None
            found[name] = calls_of(panel.update, (400, 900))
        return found

    small, large = costs(250), costs(2500)
    assert all(large[name] < small[name] + 200 for name in EDITS), (small, large)


@pytest.mark.parametrize("search", ["", "A "])
def test_rows_that_follow_edits_equal_those_listed_afresh(search):
    def listed(obj, depth):
        if obj not in deleted:
            if not search or "a" in obj.name:
                yield obj, 0 if search else depth
            for child in sorted(obj.children, key=lambda child: child.id) if search or is_open[obj] else ():
                yield from listed(child, depth + 1)

    scene, random, deleted, is_open = dv.Scene(), np.random.default_rng(1), set(), {}
    rows, longest = TreeRows(scene), 0
    for _ in range(300):
        for action in random.integers(8, size=3):
            obj, other = (random.choice([None, *scene]) for _ in range(2))
            if action < 3 or obj is None:
                is_open[scene.add(name="a", parent=other if action else None)] = True
            elif action == 3 and len(obj.subtree()) < 5:
                scene.remove(obj)
            elif action == 4:
                obj.name = "b" if obj.name == "a" else "a"
            elif action == 5 and other not in obj.subtree():
                obj.parent = other
            elif action == 6:
                is_open[obj] ^= True
                rows.set_open(obj, is_open[obj])
            elif action == 7:
                deleted = {obj}
        rows.update(search, deleted)
        expected = [row for obj in scene if obj.parent is None for row in listed(obj, 0)]
        expected = sorted(expected, key=lambda row: row[0].id) if search else expected
        assert [(obj, rows.depth(obj)) for obj in rows.objects] == expected
        assert [rows.index(obj) for obj in rows.objects] == list(range(len(expected)))
        longest = max(longest, len(expected))
    assert longest > 50


def test_an_orbit_paints_on_its_own_frames_and_snapshots_stay_clean(viewport_for):
    viewport = viewport_for(sheet()[0], size=(400, 120))
    viewport.hud = "status"
    drag(viewport, (380, 100), (360, 90))
    assert np.shares_memory(viewport.widget._last_image, viewport._session.frames.shown.pixels)
    snapshot, clean = viewport.snapshot(), viewport.renderer.render(viewport.camera).pixels
    assert not np.array_equal(shown(viewport), clean)
    viewport.notify("More to paint")
    viewport.update()
    assert np.array_equal(snapshot.pixels, clean)
    viewport.hud = "off"
    viewport.update()
    assert np.array_equal(shown(viewport), clean)
