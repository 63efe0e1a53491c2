// Copies four neighbouring triangles into a leaf. The last leaf repeats a triangle to fill its lanes.
import deltaview;
import deltaview.bvh;

struct Sources { Stream<float3> position; Stream<uint3> index; Stream<uint3> triangulated; Stream<uint> order; }

Leaf derive(Sources s, Element e)
{
    Leaf leaf = {};
    [ForceUnroll] for (uint k = 0; k < FAN; k++)
    {
        uint triangle = s.order[FAN * e.row + k];
        uint3 corners = s.triangulated.present ? s.triangulated[triangle] : s.index[triangle];
        leaf.a[k] = s.position[corners.x];
        leaf.b[k] = s.position[corners.y];
        leaf.c[k] = s.position[corners.z];
    }
    return leaf;
}
