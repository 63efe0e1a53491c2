"""Small files, built by hand from the formats' specifications."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], np.float32)
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def image_bytes(color=(255, 0, 0), size=(2, 2), codec="PNG"):
    file = io.BytesIO()
    Image.new("RGBA"[: len(color)], size, color).save(file, codec, lossless=True)
    return file.getvalue()


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


class Gltf(dict):
    """The JSON, with a buffer that grows."""

    def __init__(self, **fields):
        super().__init__(asset={"version": "2.0"}, **fields)
        self.binary = b""

    def put(self, kind, item):
        self.setdefault(kind, []).append(item)
        return len(self[kind]) - 1

    def view(self, data, **fields):
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **fields}
        self.binary += data + bytes(-len(data) % 4)
        return self.put("bufferViews", view)

    def accessor(self, values, dtype=np.float32, **fields):
        rows = np.array(values, dtype).reshape(len(values), -1)
        accessor = {
            "componentType": COMPONENTS[rows.dtype.name],
            "count": len(rows),
            "type": TYPES[rows.shape[1]],
        }
        return self.put("accessors", {"bufferView": self.view(rows.tobytes()), **accessor, **fields})

    def texture(self, data=None, **fields):
        source = self.put("images", {"bufferView": self.view(data or image_bytes())})
        return self.put("textures", {"source": source, **fields})

    def node(self, positions=TRIANGLE, attributes=(), node=(), **primitive):
        attributes = {"POSITION": self.accessor(positions), **dict(attributes)}
        mesh = self.put("meshes", {"primitives": [{"attributes": attributes, **primitive}]})
        return self.put("nodes", {"mesh": mesh, **dict(node)})

    def text(self):
        return json.dumps(
            {"buffers": [{"byteLength": len(self.binary), "uri": data_uri(self.binary)}], **self}
        )

    def glb(self):
        text = json.dumps({**self, "buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        body = (
            struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.binary), b"BIN\0")
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body) + len(self.binary)) + body + self.binary


def rich_gltf():
    """A little of everything."""
    g = Gltf(scene=0, scenes=[{"nodes": [0, 1]}])
    texture = {"index": g.texture(sampler=0), "extensions": {"KHR_texture_transform": {"rotation": 1}}}
    g["samplers"] = [{"wrapS": 33071, "magFilter": 9728}]
    g["materials"] = [
        {"pbrMetallicRoughness": {"baseColorTexture": texture, "baseColorFactor": [1, 1, 1, 1]}}
    ]
    attributes = {
        "TEXCOORD_0": g.accessor(TRIANGLE[:, :2]),
        "NORMAL": g.accessor([(0, 0, 1)] * 3),
        "COLOR_0": g.accessor([(255, 0, 0, 255)] * 3, np.uint8, normalized=True),
        "JOINTS_0": g.accessor([(0, 0, 0, 0)] * 3, np.uint8),
        "WEIGHTS_0": g.accessor([(1, 0, 0, 0)] * 3),
    }
    targets, indices = [{"POSITION": g.accessor(TRIANGLE)}], g.accessor([0, 1, 2], np.uint16)
    g.node(
        attributes=attributes,
        node={"skin": 0, "weights": [0.5]},
        material=0,
        targets=targets,
        indices=indices,
    )
    g["nodes"] += [{"children": [2], "rotation": [0, 0, 0, 1]}, {"camera": 0, "translation": [0, 0, 3]}]
    g["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}}]
    g["skins"] = [{"joints": [1], "inverseBindMatrices": g.accessor([np.eye(4)])}]
    keys = {"input": g.accessor([0, 1]), "output": g.accessor([(0, 0, 0), (2, 0, 0)])}
    g["animations"] = [
        {"samplers": [keys], "channels": [{"sampler": 0, "target": {"node": 1, "path": "translation"}}]}
    ]
    return g


OBJ = b"""# two objects
mtllib the look.mtl
o roof
v 0 0 0 1 0 0
v 1 0 0 0 1 0
v 1 1 0 0 0 1
v 0 1 0 1 1 1
v 0.5 1.5 2.5e-1 0 0 0
vt 0 0
vt 1 0
vt 1 1
vn 0 0 1
usemtl Material #1
f 1/1/1 2/2/1 3/3/1 4/1/1
usemtl blue
f -2/1/1 -3/2/1 -1/3/1
o rail
l 1 2 3
"""
MTL = b"""newmtl Material #1
Kd 1 0.5 0
d 0.5
newmtl blue
Kd 0 0 1
map_Kd -s 2 2 1 -clamp on maps/caf\xc3\xa9 wall.png
"""

PLY_POSITIONS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0.5, 1.5, 0.25)]


def ply(form, faces=((0, 1, 2, 3), (3, 2, 4))):
    header = f"""ply
format {form} 1.0
comment a house
element vertex 5
property float x
property float32 y
property double z
property short level
element face {len(faces)}
property float stress
property list uchar int vertex_indices
property uchar red
property uchar green
property uchar blue
end_header
"""
    rows = [("ffdh", (*point, -number)) for number, point in enumerate(PLY_POSITIONS)]
    rows += [(f"fB{len(face)}i3B", (n / 2, len(face), *face, 255, 51 * n, 0)) for n, face in enumerate(faces)]
    if form == "ascii":
        return (header + "".join(" ".join(map(str, values)) + "\n" for _, values in rows)).encode()
    order = ">" if "big" in form else "<"
    return header.encode() + b"".join(struct.pack(order + codes, *values) for codes, values in rows)


FACETS = np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(1, 0, 0), (-0.0, 0, 0), (0, 0, 1.5)]], np.float32)


def stl(text):
    if not text:
        facets = b"".join(bytes(12) + facet.tobytes() + bytes(2) for facet in FACETS)
        return b"solid, though binary".ljust(80) + struct.pack("<I", len(FACETS)) + facets
    loops = ["".join("   vertex {:e} {:e} {:e}\n".format(*corner) for corner in facet) for facet in FACETS]
    body = "".join(f" facet normal 0 0 0\n  outer loop\n{loop}  endloop\n endfacet\n" for loop in loops)
    return f"solid bracket\n{body}endsolid bracket\n".encode()


USDA = b"""#usda 1.0
(upAxis = "Z")
def Xform "World" {
    double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 24: (2, 0, 0)}
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def Mesh "Roof" {
        int[] faceVertexCounts = [4, 3]
        int[] faceVertexIndices = [0, 1, 2, 3, 3, 2, 4]
        point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0.5, 1.5, 0.25)]
        color3f[] primvars:displayColor = [(1, 0, 0), (0, 0.2140411, 1)] (interpolation = "uniform")
        int[] creaseIndices = [2, 3]
        int[] creaseLengths = [2]
        float[] creaseSharpnesses = [3]
    }
    def PointInstancer "Crowd" {
        rel prototypes = [</World/Crowd/Ball>]
        int[] protoIndices = [0, 0]
        point3f[] positions = [(0, 0, 1), (0, 0, 2)]
        def Sphere "Ball" { double radius = 0.5
        }
    }
}
"""


QUAD = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]


def text_ply(vertex, vertices, face="", faces=(), comments=()):
    """After x, y and z, and after vertex_indices, come properties given as `uchar red green, float alpha`."""

    def declared(groups):
        for kind, *names in map(str.split, filter(None, groups.split(","))):
            yield from (f"property {kind.replace('/', ' ')} {name}" for name in names)

    lines = ["ply", "format ascii 1.0", *(f"comment {comment}" for comment in comments)]
    lines += [f"element vertex {len(vertices)}", *declared(f"float x y z,{vertex}")]
    lines += [f"element face {len(faces)}", *declared(f"list/uchar/int vertex_indices,{face}"), "end_header"]
    return "\n".join([*lines, *(" ".join(map(str, row)) for row in (*vertices, *faces))])
