"""Small scenes that between them use every kind of pass, kernel and descriptor."""

import numpy as np

import deltaview as dv
from deltaview.shaders import PBR, ColorMap, Lambert, RayMarch, Unlit, Wireframe

CAMERA = dv.Camera(position=(3, 2, 5))
MAPS = [f"map{i}" for i in range(11)]
MANY_TEXTURES = f"""import deltaview;
struct Inputs {{ float2 uv; }}
struct Parameters {{ Texture {", ".join(MAPS)}; }}
float4 shade(Inputs v, Parameters p, Shading s)
{{
    float3 sum = {" + ".join(f"p.{name}.sample(v.uv).rgb" for name in MAPS)};
    return float4(sum / 4 * environment(s.face_normal, 0.5), 0.8);
}}
"""


def image(seed, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (8, 8, channels), np.uint8)


def lit_scene():
    scene = dv.Scene()
    scene.environment = dv.Environment(image(0) / 255, background=True)
    scene.add(dv.DirectionalLight(shadows=True), position=(1, 3, 1))
    scene.add(dv.PointLight(shadows=True, intensity=20), position=(-2, 3, 1))
    scene.add(
        dv.geometry.sphere(), dv.Shader(MANY_TEXTURES, **{name: image(i) for i, name in enumerate(MAPS)})
    )
    scene.add(dv.geometry.plane(3), Unlit(color_map=image(9, 4), alpha_mode="mask"), position=(0, 0, -1))
    for i in range(5):
        scene.add(dv.geometry.torus(0.3, 0.1), Lambert(), position=(i - 2, 1.3, 0))
        scene.add(dv.Instances(dv.geometry.box(0.2), [(i - 2, -1.3, 0), (i - 2, -1.3, 1)]), Lambert())
    return scene


def data_scene():
    scene, sheet = dv.Scene(), dv.geometry.plane(2, segments=4)
    sheet["heat"] = sheet.positions[:, 0]
    scene.add(dv.Subdivision(sheet), Wireframe())
    scene.add(sheet, ColorMap("heat", label="T"))
    joints = [scene.add(position=(0, y, 0)) for y in (-1, 1)]
    count = len(sheet.positions)
    deformers = [dv.Morph([np.ones((count, 3))]), dv.Skin(joints, [(0, 1)] * count, [(0.5, 0.5)] * count)]
    scene.add(sheet, PBR(normal_map=image(3)), deformers=deformers, position=(-1, 0, -1))
    scene.add(dv.Points(image(1)[0] / 128), Unlit(size=3))
    scene.add(dv.geometry.box(), RayMarch(dv.Volume(image(2, 8) / 255)), position=(1, 0, 1))
    scene.add(dv.Text("tour", screen="top-left"))
    return scene


def bloom_graph():
    graph = dv.RenderGraph()
    color = graph.add("ColorPass", input_res=graph.add("render_target_input"))
    graph.add("pipeline_output", color=graph.add("BloomPass", input_res=color, threshold=0.2))
    return graph


def pictures():
    """By name, as arrays."""
    found, scene = {}, lit_scene()
    with dv.Renderer(scene, (48, 32), samples=4) as renderer:
        for rasterizer in ("raster", "compute"):
            renderer.options.rasterizer = rasterizer
            frame = renderer.render(CAMERA, ["object_id"])
            found |= {rasterizer: frame.pixels, f"{rasterizer} ids": frame.aovs["object_id"]}
        found["many"] = renderer.render_many([CAMERA, dv.Camera()]).pixels
        renderer.graph = dv.passes.progressive_graph()
        found["traced"] = renderer.render(CAMERA).pixels
    with dv.Renderer(data_scene(), (48, 32), samples=1, graph=bloom_graph()) as renderer:
        found["data"] = renderer.render(CAMERA).pixels
        found["picked"] = np.array(len(renderer.pick_box(0, 0, 48, 32)))
    floor = scene.add(dv.geometry.plane(4), position=(0, 0, -2))
    found["baked"] = 255 * dv.bake(scene, floor, "ao", size=8, samples=4)
    return found
