"""What the exporter makes of a scene, and how little it reads again after each kind of edit."""

import bpy
import numpy as np
import stage

stage.install()
scene = stage.build()
objects = bpy.data.objects
exporter = stage.addon("blender.export").Exporter()
bpy.app.handlers.depsgraph_update_post.append(lambda scene, depsgraph: exporter.forget_changed(depsgraph))


def content(data):
    meshes = {
        name: [np.asarray(value).tolist() for value in vars(mesh).values()]
        for name, mesh in data.meshes.items()
    }
    textures = {name: texture.content_hash for name, texture in data.textures.items()}
    return meshes, textures, data.instances, data.materials, data.lights


def export(**extracted):
    """Exports, and checks both the work done and that a fresh exporter agrees."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    data = exporter.export(depsgraph)
    assert content(data) == content(type(exporter)().export(depsgraph))
    assert dict(exporter.extracted) == extracted, exporter.extracted
    return data


def mesh_of(data, name):
    return next(data.meshes[item["meshId"]] for item in data.instances[::-1] if item["name"] == name)


first = export(mesh=8, material=2, image=1)  # one is the empty mesh beside the scattered instances
assert len(first.instances) == 13, [item["name"] for item in first.instances]
assert mesh_of(first, "ring") is mesh_of(first, "twin")
assert len(mesh_of(first, "bars").triangles) == 4 * 12
assert first.textures["flag"].pixels[[0, -1], 0].tolist() == [[0, 55, 0, 255], [0, 0, 255, 255]]
assert [light["type"] for light in first.lights] == ["POINT"]
assert export() == first

objects["monkey"].location.x = 1
objects["kit 1"].location.z = 1
objects["Light"].data.energy = 7
assert export().lights[0]["energy"] == 7

objects["bars"].modifiers["repeat"].count = 2
assert len(mesh_of(export(mesh=1), "bars").triangles) == 2 * 12

objects["ring"].data.vertices[0].co.z = 3
assert mesh_of(export(mesh=1), "twin").positions[0, 2] == 3

objects["cone"].data.vertices[0].co.z = 2
assert mesh_of(export(mesh=1), "cone").positions[0, 2] == 2

bpy.data.node_groups["scatter"].nodes["Ico Sphere"].inputs["Subdivisions"].default_value = 2
assert len(mesh_of(export(mesh=2), "scatter").triangles) == 80

copper = bpy.data.materials["copper"]
copper.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
assert export(material=1).materials[0]["metallic"] == 1

stage.feed(copper, "ShaderNodeTexNoise", "Color", into="Roughness")
unsupported = export(material=1).materials[0]
assert unsupported["graphStatus"] == "fallback"
assert unsupported["diagnostic"] == "UNSUPPORTED_NODE at Noise Texture: Roughness must be a constant"

bpy.data.images["flag"].colorspace_settings.name = "Non-Color"
assert export(material=2, image=1).textures["flag"].pixels[0, 0, 1] == 128

bars = objects["bars"]
for name in ("copper", "flag"):
    bars.data.materials.append(bpy.data.materials[name])
bars.data.polygons[0].material_index = 5
assert mesh_of(export(mesh=1), "bars").slots[:3].tolist() == [1, 1, 0]

objects.remove(objects["monkey"])
assert len(export().instances) == 12

assert not exporter.warnings, exporter.warnings
bpy.ops.object.curves_random_add()
bpy.data.materials["flag"].node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = 0.5
export(material=1)
assert list(exporter.warnings) == ["Curves: hair curves are not drawn", "flag: Alpha is drawn as 1"]

bpy.ops.object.select_all(action="DESELECT")
bpy.context.view_layer.objects.active = objects["flag"]
bpy.ops.object.mode_set(mode="EDIT")
bpy.ops.mesh.select_all(action="SELECT")
bpy.ops.mesh.subdivide()
assert len(mesh_of(export(mesh=1), "flag").triangles) == 8
bpy.app.handlers.depsgraph_update_post.clear()  # bpy 4.2 crashes at exit otherwise
