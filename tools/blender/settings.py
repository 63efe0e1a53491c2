# mypy: disable-error-code="valid-type, misc"
"""The add-on's preferences, its settings (which are saved with the .blend), and their panel."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

ENGINE = "DELTAVIEW"
ADDON = __name__.rsplit(".", 2)[0]
ROOT = Path(__file__).parents[1]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    python: StringProperty(
        name="Python",
        description="An interpreter that has deltaview installed. If empty, the one that packed this add-on",
        subtype="FILE_PATH",
    )
    # Not a setting of the scene: a .blend from a stranger must not be able to name code to run.
    manifest: StringProperty(
        name="Project", description="The manifest of a project with passes of your own", subtype="FILE_PATH"
    )

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "python")
        self.layout.prop(self, "manifest")


def manifest_path() -> str:
    chosen = bpy.context.preferences.addons[ADDON].preferences.manifest
    return str(bpy.path.abspath(chosen) if chosen else ROOT / "manifest.json")


def host_command() -> list[str]:
    python = bpy.context.preferences.addons[ADDON].preferences.python
    python = bpy.path.abspath(python) if python else (ROOT / "python.txt").read_text("utf-8")
    return [python, "-P", "-m", "deltaview", "host"]  # -P: nothing is imported from Blender's working folder


class Settings(bpy.types.PropertyGroup):
    view_kind: EnumProperty(
        name="View",
        items=[
            ("MATERIAL_PREVIEW", "Material", "Lit, with the scene's materials"),
            ("WHITE", "White", "Lit, with one white material"),
            ("NORMALS", "Normals", "World-space normals as colours"),
        ],
    )
    execution_mode: EnumProperty(
        name="Execution",
        description="When the viewport draws. Final renders always run to the target",
        items=[
            ("REALTIME", "Realtime", "One iteration for each change"),
            ("ON_DEMAND", "On Demand", "One iteration for each change, with history cleared"),
            ("PROGRESSIVE", "Progressive", "Refine until the target, or without end if that is 0"),
            ("OFFLINE", "Offline", "Refine until the target, from the start for each request"),
        ],
    )
    samples: EnumProperty(
        name="Multisampling",
        description="A device that lacks the count uses the nearest that it has",
        items=[(str(count), str(count), "") for count in (1, 2, 4, 8, 16)],
        default="4",
    )
    target_samples: IntProperty(name="Target Samples", default=16, min=0, max=10**9)
    samples_per_iteration: IntProperty(name="Samples per Iteration", default=1, min=1, max=1024)
    preview_every: IntProperty(name="Preview Every", description="In samples", default=4, min=1, max=10**9)
    aov: StringProperty(
        name="AOV",
        description="Combined, or the name of a pass's output",
        default="Combined",
        maxlen=128,
        search=lambda self, context, text: ["Combined", "Material", "White", "Normals"],
    )
    graph: StringProperty(
        name="Graph", description="A graph file to use instead of the usual graph", subtype="FILE_PATH"
    )


class SettingsPanel(bpy.types.Panel):
    bl_idname = "RENDER_PT_deltaview"
    bl_label = "deltaview"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "render"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.engine == ENGINE)

    def draw(self, context: Any) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        for name in Settings.__annotations__:
            self.layout.prop(context.scene.deltaview, name)
        self.layout.prop(context.scene.render, "film_transparent")
