// A corner's area-weighted normal, over the faces that a walk around its vertex reaches without crossing a sharp edge.
import deltaview;
import polygon;

struct Sources
{
    Faces faces;
    Fans fans;
    Polygons polygons;
    Stream<float3> position;
    Stream<float3> areas; // optional: each polygon's
    Stream<float> cosine; // of the largest angle between two faces that is smooth
}

// A face's corner at the vertex.
struct Wedge
{
    uint corner, face;
    uint2 sides; // the vertices before it and after it
}

Wedge wedgeAt(Sources s, Element e)
{
    Polygon polygon = s.polygons[e.face];
    uint own = polygon.cornerNumber(e.corner);
    uint before = polygon.corner((own + polygon.size - 1) % polygon.size),
         after = polygon.corner((own + 1) % polygon.size);
    return Wedge(e.corner, e.face, uint2(s.faces.atCorner(before).vertex, s.faces.atCorner(after).vertex));
}

float3 areaOf(Sources s, uint face)
{
    if (s.areas.present)
        return s.areas[face];
    uint3 corners = s.faces.index[face];
    float3 a = s.position[corners.x];
    return cross(s.position[corners.y] - a, s.position[corners.z] - a);
}

// Steps across one of the wedge's two edges. The search spreads from `at`, the last place found in the vertex's
// list, since neighbours tend to be stored together.
bool stepAcross(Sources s, uint vertex, uint side, inout Wedge wedge, inout uint at)
{
    uint begin = s.fans.begin(vertex), count = s.fans.end(vertex) - begin;
    for (uint k = 0; k < count; k++)
    {
        uint i = (at + (k % 2 == 1 ? (k + 1) / 2 : count - k / 2)) % count;
        Wedge other = wedgeAt(s, s.faces.element(s.fans[begin + i]));
        if (other.corner != wedge.corner && other.sides[1 - side] == wedge.sides[side])
        {
            wedge = other;
            at = i;
            return true;
        }
    }
    return false;
}

float3 derive(Sources s, Element e)
{
    float3 own = areaOf(s, e.face), sum = own;
    uint steps = s.fans.end(e.vertex) - s.fans.begin(e.vertex), stop = e.corner;
    for (uint side = 0; side < 2; side++)
    {
        Wedge wedge = wedgeAt(s, e);
        float3 last = unit(own);
        uint at = 0, reached = e.corner;
        for (; steps > 1 && stepAcross(s, e.vertex, side, wedge, at); steps--)
        {
            if (wedge.corner == stop) // it has gone all the way round
                return unit(sum);
            float3 area = areaOf(s, wedge.face), normal = unit(area);
            if (any(normal != 0)) // a face with no area makes no edge sharp
            {
                if (any(last != 0) && dot(last, normal) < s.cosine[0])
                    break;
                last = normal;
            }
            sum += area;
            reached = wedge.corner;
        }
        stop = reached;
    }
    return unit(sum);
}
