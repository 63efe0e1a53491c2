"""What Blender calls to turn the add-on on and off."""

from typing import Any

import bpy

from . import engine, settings

_CLASSES = (settings.Preferences, settings.Settings, settings.SettingsPanel, engine.RenderEngine)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.deltaview = bpy.props.PointerProperty(type=settings.Settings)
    for panel in _borrowed_panels():
        panel.COMPAT_ENGINES.add(settings.ENGINE)


def unregister() -> None:
    engine.stop_hosts()
    for panel in _borrowed_panels():
        panel.COMPAT_ENGINES.discard(settings.ENGINE)
    del bpy.types.Scene.deltaview
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)


def _borrowed_panels() -> list[Any]:
    """The panels that every engine has, and EEVEE's for materials, lights and the world's colour."""
    eevee = {
        "EEVEE_MATERIAL_PT_context_material",
        "EEVEE_MATERIAL_PT_surface",
        "EEVEE_WORLD_PT_surface",
        "DATA_PT_EEVEE_light",
        "DATA_PT_spot",
    }
    unwanted = {"DATA_PT_light", "VIEWLAYER_PT_filter", "VIEWLAYER_PT_layer_passes"}
    return [
        panel
        for panel in bpy.types.Panel.__subclasses__()
        if panel.__name__ in eevee
        or ("BLENDER_RENDER" in getattr(panel, "COMPAT_ENGINES", ()) and panel.__name__ not in unwanted)
    ]
