// Perpendicular to normal and tangent, towards the top of the image.
import deltaview;
import uv_axes;

struct Sources
{
    Faces faces;
    Triangulation drawn;
    Fans fans;
    Stream<float3> position;
    Stream<float2> uv;
    Stream<float3> normal;
    Stream<float3> tangent;
}

float3 derive(Sources s, Element e)
{
    float3 right, up, bitangent = unit(cross(s.normal[e], s.tangent[e]));
    uvAxes(s.faces, s.drawn, s.fans, s.position, s.uv, e, right, up);
    return dot(bitangent, up) < 0 ? -bitangent : bitangent;
}
