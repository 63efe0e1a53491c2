// The direction of growing u, perpendicular to the normal.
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
}

float3 derive(Sources s, Element e)
{
    float3 right, up, normal = unit(s.normal[e]);
    uvAxes(s.faces, s.drawn, s.fans, s.position, s.uv, e, right, up);
    right = unit(right);
    float3 tangent = right - normal * dot(normal, right);
    return dot(tangent, tangent) > 1e-10 ? normalize(tangent) : perpendicular(normal);
}
