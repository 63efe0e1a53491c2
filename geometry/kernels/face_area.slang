// A polygon's normal, as long as twice its area; and 1 if the triangles that it was given no longer cover it.
import deltaview;
import polygon;

struct Sources { Faces faces; Polygons polygons; Stream<float3> position; }

static const uint MOST_CORNERS = 16384;
static const float ROUNDING = 1e-5;

float4 derive(Sources s, Element e)
{
    Polygon polygon = s.polygons[e.row];
    uint size = polygon.size;
    float3 start = s.position[s.faces.atCorner(polygon.corner(0))], last = 0, area = 0;
    for (uint i = 1; i < size; i++)
    {
        float3 next = s.position[s.faces.atCorner(polygon.corner(i))] - start;
        area += cross(last, next);
        last = next;
    }
    if (size == 3 || size > MOST_CORNERS)
        return float4(area, 0);

    // Seen along the normal, triangles that overlap or leave a gap do not add up to the polygon.
    float3 normal = unit(area);
    float covered = 0, whole = dot(area, normal);
    for (uint k = 0; k < size - 2; k++)
    {
        uint3 corners = s.faces.index[polygon.triangle(k)];
        float3 a = s.position[corners.x];
        covered += abs(dot(cross(s.position[corners.y] - a, s.position[corners.z] - a), normal));
    }
    return float4(area, abs(covered - whole) > ROUNDING * whole ? 1 : 0);
}
