// The walls that one corner sees, if its polygon has to be cut anew.
//
// Inside is told by winding, not by the corner's angle, so an outline may touch itself or have slits.
import deltaview;
import mountains;

struct Sources { Faces faces; Stream<uint2> spans; Stream<float4> areas; Stream<float3> position; }

static const float ROUNDING = 5e-7;
static const float TURN = 0.87361; // of the axes: by no round angle, so that no edge of a regular outline is level

// A polygon in its plane, where it runs anticlockwise.
struct Outline
{
    Sources s;
    uint first, size;
    float3 right, up;

    float3 point(uint corner) { return s.position[s.faces.atCorner(first + corner % size)]; }

    float2 flat(uint corner)
    {
        float3 offset = point(corner) - point(0);
        precise float2 result = offset.x * float2(right.x, up.x) + offset.y * float2(right.y, up.y) + offset.z * float2(right.z, up.z);
        return result;
    }
}

float leftOf(float2 direction, float2 offset) { return direction.x * offset.y - direction.y * offset.x; }

Sight derive(Sources s, Element e)
{
    Sight sight = { 0, uint2(NO_WALL), float2(3e38) };
    uint first = s.spans[e.face].x, size = s.spans[e.face].y, own = e.corner - first;
    if (size <= 4 || s.areas[e.face].w == 0)
        return sight;

    float3 normal = unit(s.areas[e.face].xyz), axis = perpendicular(normal);
    float3 right = cos(TURN) * axis + sin(TURN) * cross(normal, axis);
    Outline outline = { s, first, size, right, cross(normal, right) };
    float2 at = outline.flat(own), a = outline.flat(0);
    float near = ROUNDING * (largest(abs(outline.point(own))) + largest(abs(outline.point(0))));
    sight.height = at.y;

    int2 winding = 0;
    uint touched = NO_WALL;
    float2 touchedEdge = 0, ownEdges = 0;
    for (uint wall = 0; wall < size; wall++)
    {
        float2 b = outline.flat(wall + 1), edge = b - a, along = unit(float3(edge, 0)).xy;
        bool startsHere = all(abs(a - at) <= near), climbs = less(a.y, wall, at.y, own);
        if (startsHere && wall < own) // the first of the corners in one place looks for them all
            return Sight(at.y, uint2(NO_WALL), float2(0));
        if (startsHere || all(abs(b - at) <= near))
            ownEdges += startsHere ? along : -along;
        else if (climbs != less(b.y, (wall + 1) % size, at.y, own))
        {
            float across = a.x + (edge.y == 0 ? 0 : edge.x * ((at.y - a.y) / edge.y)) - at.x;
            uint side = across > 0 ? 0 : 1;
            bool faces = climbs == (side == 0);
            bool inLine = abs(leftOf(along, at - a)) <= near + ROUNDING * largest(abs(float3(edge, 0)));
            if (inLine && dot(along, at - a) > 0 && dot(along, b - at) > 0)
            {
                touched = wall;
                touchedEdge = along;
            }
            else
            {
                winding[side] += faces ? 1 : -1;
                if (faces && abs(across) < sight.distance[side])
                {
                    sight.wall[side] = wall;
                    sight.distance[side] = abs(across);
                }
            }
        }
        a = b;
    }

    sight.wall = select(winding == 1, sight.wall, NO_WALL);
    if (touched != NO_WALL)
    {
        // A wall that it touches from within is its own, at no distance. From without, the wall blocks its view.
        uint side = touchedEdge.y > 0 ? 0 : 1;
        if (leftOf(touchedEdge, ownEdges) > 1e-4)
        {
            sight.wall[side] = touched;
            sight.distance[side] = 0;
        }
        else
            sight.wall[1 - side] = NO_WALL;
    }
    if (any(winding < 0) || any(winding > 1))
        sight.wall.x = CROSSED;
    return sight;
}
