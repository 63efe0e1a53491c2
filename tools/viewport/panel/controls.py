"""The panel's plain sections: a program's widgets, the tools, the view, the clips and the frame's cost."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from slimgui import imgui

from deltaview.core.scene.animation.playback import Animation
from deltaview.tools.viewport import commands, gizmo, keys, navigation
from deltaview.tools.viewport.hud import summary
from deltaview.tools.viewport.layer.theme import plain
from deltaview.tools.viewport.panel.form import Form
from deltaview.tools.viewport.panel.rows import caption
from deltaview.tools.viewport.selection import MODES
from deltaview.tools.viewport.widgets import Widget

if TYPE_CHECKING:
    from deltaview.tools.viewport.session import Session

_MOST_ANIMATIONS = 8


def widgets(form: Form, session: "Session") -> None:
    for widget in session.viewport.ui.widgets:
        imgui.push_id(str(id(widget)))
        _widget(form, widget)
        imgui.pop_id()


def _widget(form: Form, widget: Widget[Any]) -> None:
    label, value, setter = widget.label, widget.value, partial(setattr, widget, "value")
    if widget.kind == "slider":
        form.slider(label, value, widget.options[0], widget.options[1], setter)
    elif widget.kind == "choice":
        form.choice(label, widget.options, value, setter)
    elif widget.kind == "button":
        form.button(label, partial(setter, value + 1))
    else:
        getattr(form, widget.kind)(label, value, setter)


def tools(form: Form, session: "Session") -> None:
    viewport, editor = session.viewport, session.editor
    modes: dict[str, Any] = {mode.title(): partial(editor.set_mode, mode) for mode in MODES}
    form.buttons(modes, session.selection.mode.title())
    kinds = {kind.title(): None if kind == editor.tool else kind for kind in gizmo.KINDS}
    actions: dict[str, Any] = {
        name: partial(setattr, viewport, "gizmo", kind) for name, kind in kinds.items()
    }
    form.buttons(actions, editor.tool and editor.tool.title())
    form.buttons(
        {
            "Extrude": viewport.extrude,
            "Delete": viewport.delete,
            "Hide": partial(commands.hide, session),
            "Show all": partial(commands.show_all, session),
        }
    )
    form.checkbox("Snap", editor.snap, partial(setattr, viewport, "snap"))
    imgui.set_item_tooltip("To round distances, 15° and tenths. Ctrl does the opposite during a drag.")
    imgui.same_line()
    form.checkbox("Keep seams closed", editor.weld, partial(setattr, editor, "weld"))
    imgui.set_item_tooltip("Vertices that coincide move together")
    speed = float(np.linalg.norm(session.camera.position - session.camera.target)) / 500
    form.numbers(
        "Soft radius",
        [editor.soft_radius],
        lambda new: setattr(editor, "soft_radius", max(new[0], 0.0)),
        speed,
    )
    imgui.set_item_tooltip("Points this near to selected ones follow them in part")


def view(form: Form, session: "Session") -> None:
    viewport, renderer = session.viewport, session.renderer
    options = renderer.options
    form.buttons({"Frame all": viewport.frame_all, "Frame selection": viewport.frame_selection})
    sides: dict[str, Any] = {side.title(): partial(viewport.look_from, side) for side in navigation.SIDES}
    form.buttons(sides | {"Opposite": partial(navigation.look_from_behind, session.camera)})
    form.choice("Shading", keys.MODES, options.mode, partial(setattr, options, "mode"))
    form.slider("Exposure", float(options.exposure), -6, 6, partial(setattr, options, "exposure"))
    half = imgui.get_window_width() // 2
    for number, (label, (is_on, toggle)) in enumerate(keys.switches(viewport).items()):
        if number % 2:
            imgui.same_line(half)
        form.checkbox(label, is_on(), lambda _, toggle=toggle: toggle())  # type: ignore[misc]
    form.buttons(
        {
            "Save a picture": partial(keys.save_picture, viewport),
            "List the keys": partial(keys.toggle_list, viewport),
        }
    )


def animation(form: Form, session: "Session") -> None:
    playback, scene = session.playback, session.renderer.scene
    back, on = partial(playback.step, -1), partial(playback.step, 1)
    toggle = partial(setattr, playback, "playing", not session.playing)
    form.buttons({"Back": back, "Pause" if session.playing else "Play": toggle, "Step": on})
    if playback.span:
        start, end = playback.span
        time = start + playback.fraction * (end - start)
        form.slider(
            "Time", float(time), start, end, lambda time: playback.seek((time - start) / (end - start))
        )
    else:
        form.reading("Time", f"{scene.time:.2f} s")
    active, animations = session.selection.active, scene.animator.animations
    roots = (
        animations if len(animations) <= _MOST_ANIMATIONS else [None, *(active.ancestry() if active else ())]
    )
    for number, root in enumerate(roots):
        if root in animations and animations[root].clips:
            imgui.push_id(number)
            imgui.text_disabled("Clips" if root is None else plain(f"Clips of {caption(root)}"))
            for name in animations[root].clips:
                is_playing = name in animations[root].playing
                form.checkbox(name, is_playing, partial(_switch_clip, session, animations[root], name))
            imgui.pop_id()


def _switch_clip(session: "Session", clips: Animation, name: str, wanted: bool) -> None:
    """A clip takes the place of those that drive the same things, and plays along with the others."""
    driven = {
        other: {channel.target for channel in clips.clips[other].channels} for other in (name, *clips.playing)
    }
    others = [other for other in clips.playing if other != name]
    clips.play(*([*(o for o in others if driven[o].isdisjoint(driven[name])), name] if wanted else others))
    session.playback.refresh()


def cost(form: Form, session: "Session") -> None:
    stats = session.figures
    for label, figure in zip(("Host time", "Streams", "Derived"), summary(stats), strict=True):
        form.reading(label, figure)
    form.reading("Draw calls", f"{stats.draw_calls:,}")
    form.reading("Device", session.renderer.device)
    imgui.text_link("Why? Open the inspector")
    if imgui.is_item_clicked():
        form.later(session.open_inspector)
