// The walls that one corner sees, if its polygon has to be cut anew.
import deltaview;
import mountains;

struct Sources { Faces faces; Stream<uint2> spans; Stream<float4> areas; Stream<float3> position; }

// A polygon in its plane, where it runs anticlockwise.
struct Outline
{
    Sources s;
    uint first, size;
    float3 right, up;

    float3 point(uint corner) { return s.position[s.faces.atCorner(first + corner % size)]; }

    float2 flat(float3 point)
    {
        float3 offset = point - this.point(0);
        precise float2 result = offset.x * float2(right.x, up.x) + offset.y * float2(right.y, up.y) + offset.z * float2(right.z, up.z);
        return result;
    }
}

Sight derive(Sources s, Element e)
{
    Sight sight = { 0, uint2(NO_WALL), float2(3e38) };
    uint first = s.spans[e.face].x, size = s.spans[e.face].y, own = e.corner - first;
    if (size <= 4 || s.areas[e.face].w == 0)
        return sight;

    // The axes are turned, so that few corners of a rectilinear outline are level with one another.
    float3 normal = unit(s.areas[e.face].xyz), axis = perpendicular(normal);
    float3 right = cos(1.0) * axis + sin(1.0) * cross(normal, axis);
    Outline outline = { s, first, size, right, cross(normal, right) };
    float3 here = outline.point(own);
    float2 at = outline.flat(here);
    sight.height = at.y;

    uint before = (own + size - 1) % size, after = (own + 1) % size;
    if (all(outline.point(before) == here))
    {
        sight.wall.x = REPEAT;
        return sight;
    }
    while (all(outline.point(after) == here))
        after = (after + 1) % size;
    float2 from = outline.flat(outline.point(before)), to = outline.flat(outline.point(after));
    bool rose = less(from.y, before, at.y, own), rises = less(at.y, own, to.y, after);
    bool reflex = (at.x - from.x) * (to.y - at.y) < (at.y - from.y) * (to.x - at.x);
    bool2 looks = rose == rises ? bool2(!rises, rises) : bool2(reflex);

    float3 start = outline.point(0);
    for (uint wall = 0; wall < size; wall++)
    {
        float3 end = outline.point(wall + 1);
        float2 a = outline.flat(start), b = outline.flat(end);
        bool climbs = less(a.y, wall, at.y, own);
        // The two sides of a slit that leads to a hole share their ends, and do not see each other there.
        if (climbs != less(b.y, (wall + 1) % size, at.y, own) && any(start != here) && any(end != here))
        {
            uint side = climbs ? 0 : 1;
            float across = lerp(a.x, b.x, a.y == b.y ? 0 : (at.y - a.y) / (b.y - a.y)) - at.x;
            float distance = climbs ? across : -across;
            if (looks[side] && distance >= 0 && distance < sight.distance[side])
            {
                sight.wall[side] = wall;
                sight.distance[side] = distance;
            }
        }
        start = end;
    }
    return sight;
}
