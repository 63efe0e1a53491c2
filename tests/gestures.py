"""Input for a viewport, as a canvas would deliver it. Places are in logical pixels."""

import time
from unittest import mock

import numpy as np

import deltaview as dv


def send(viewport, kind, at=(0, 0), modifiers=(), **fields):
    viewport.widget.submit_event(
        {"event_type": kind, "x": at[0], "y": at[1], "modifiers": modifiers, **fields}
    )
    viewport.update()


def press(viewport, at, *modifiers, button=1):
    send(viewport, "pointer_down", at, modifiers, button=button, buttons=(button,))


def move(viewport, to, *modifiers, button=1):
    send(viewport, "pointer_move", to, modifiers, buttons=(button,) if button else ())


def release(viewport, at, *modifiers, button=1):
    send(viewport, "pointer_up", at, modifiers, button=button)


def click(viewport, at, *modifiers):
    press(viewport, at, *modifiers)
    release(viewport, at, *modifiers)


def drag(viewport, start, end, *modifiers, button=1):
    press(viewport, start, *modifiers, button=button)
    for place in np.linspace(start, end, 3)[1:]:
        move(viewport, place, *modifiers, button=button)
    release(viewport, end, *modifiers, button=button)


def key(viewport, name, *modifiers):
    send(viewport, "key_down", modifiers=modifiers, key=name)
    viewport.widget.submit_event({"event_type": "key_up", "key": name, "modifiers": modifiers})


def typed(viewport, text):
    send(viewport, "char", data=text)


def controls(viewport):
    """The box (left, top, right, bottom) of each control in the panel, by its label. A row of the tree is
    under its caption, and its checkbox under `"<caption> visible"`.
    """
    from slimgui import imgui

    found = {}

    def recording(name):
        original = getattr(imgui, name)

        def declare(label, *arguments, **keywords):
            result = original(label, *arguments, **keywords)
            caption = arguments[0] if name == "tree_node" and isinstance(arguments[0], str) else label
            caption = caption.removeprefix("##").split("##")[0].replace("\u200b", "")
            if imgui.is_item_visible():
                found[caption] = np.array([*imgui.get_item_rect_min(), *imgui.get_item_rect_max()]) / ratio
                if label == "row":
                    found[f"{caption} visible"] = found.pop("visible")
            return result

        return declare

    names = "button arrow_button checkbox tree_node collapsing_header selectable"
    names += " text_link color_edit3 color_edit4"
    names += " input_text input_text_with_hint slider_float slider_int drag_float drag_float3 begin_combo"
    session, ratio = viewport._session, viewport.widget.get_pixel_ratio()
    for patched in ({}, {name: recording(name) for name in names.split()}):
        with mock.patch.dict(vars(imgui), patched):
            session.panel._layout = None
            session.panel.update(session.picture_size)
    return found


def spot(viewport, label, across=0.5):
    left, top, right, bottom = controls(viewport)[label]
    return left + across * (right - left), (top + bottom) / 2


def push(viewport, label, across=0.5):
    """Click the control with this label."""
    click(viewport, spot(viewport, label, across))


def handle(viewport, shape, axis):
    """A place on one of the gizmo's handles."""
    line = viewport._session.editor.gizmo()._handles[shape, "xyz".index(axis)]
    place = line.mean(axis=0) if shape == "axis" else line[len(line) // 3]
    return place / viewport.widget.get_pixel_ratio()


def pixel_of(viewport, point):
    return viewport.camera.project(point, viewport.renderer.size)[..., :2] / viewport.widget.get_pixel_ratio()


def shown(viewport):
    """What an offscreen canvas was last given."""
    return viewport.widget._last_image.copy()


def until(condition, step=lambda: None, seconds=45):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        step()
        time.sleep(0.02)
    return result


def sheet(columns=4):
    """A scene with one square from -1 to 1, whose control points show."""
    scene = dv.Scene(background="black")
    return scene, scene.add(dv.geometry.plane(2, columns), dv.shaders.Lambert(), dv.shaders.ControlPoints())
