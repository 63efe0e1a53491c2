// The edges that one corner's rays hit, if its polygon has to be triangulated again.
//
// Inside is told by winding, not by the corner's angle, so an outline may touch itself or have slits.
import deltaview;
import monotone;
import polygon;

struct Sources { Faces faces; Polygons polygons; Stream<float4> areas; Stream<float3> position; }

static const float ROUNDING = 5e-7;
static const float TURN = 0.87361; // of the axes: by no round angle, so that no edge of a regular outline is level

// A polygon in its plane, where it runs anticlockwise.
struct Outline
{
    Sources s;
    Polygon polygon;
    float3 right, up;

    float3 point(uint corner) { return s.position[s.faces.atCorner(polygon.corner(corner % polygon.size))]; }

    float2 flat(uint corner)
    {
        float3 offset = point(corner) - point(0);
        precise float2 result = offset.x * float2(right.x, up.x) + offset.y * float2(right.y, up.y)
            + offset.z * float2(right.z, up.z);
        return result;
    }
}

float leftOf(float2 direction, float2 offset) { return direction.x * offset.y - direction.y * offset.x; }

Trapezoid derive(Sources s, Element e)
{
    Trapezoid trapezoid = { 0, uint2(NO_EDGE), float2(3e38) };
    Polygon polygon = s.polygons[e.face];
    uint size = polygon.size;
    if (size <= 4 || s.areas[e.face].w == 0)
        return trapezoid;

    uint own = polygon.cornerNumber(e.corner);
    float3 normal = unit(s.areas[e.face].xyz), axis = perpendicular(normal);
    float3 right = cos(TURN) * axis + sin(TURN) * cross(normal, axis);
    Outline outline = { s, polygon, right, cross(normal, right) };
    float2 at = outline.flat(own), a = outline.flat(0);
    float near = ROUNDING * (largest(abs(outline.point(own))) + largest(abs(outline.point(0))));
    trapezoid.height = at.y;

    int2 winding = 0;
    uint touched = NO_EDGE;
    float2 touchedEdge = 0, ownEdges = 0;
    for (uint edge = 0; edge < size; edge++)
    {
        float2 b = outline.flat(edge + 1), run = b - a, along = unit(float3(run, 0)).xy;
        bool startsHere = all(abs(a - at) <= near), climbs = less(a.y, edge, at.y, own);
        if (startsHere && edge < own) // the first of the corners in one place looks for them all
            return Trapezoid(at.y, uint2(NO_EDGE), float2(0));
        if (startsHere || all(abs(b - at) <= near))
            ownEdges += startsHere ? along : -along;
        else if (climbs != less(b.y, (edge + 1) % size, at.y, own))
        {
            float across = a.x + (run.y == 0 ? 0 : run.x * ((at.y - a.y) / run.y)) - at.x;
            uint side = across > 0 ? 0 : 1;
            bool faces = climbs == (side == 0);
            bool inLine = abs(leftOf(along, at - a)) <= near + ROUNDING * largest(abs(float3(run, 0)));
            if (inLine && dot(along, at - a) > 0 && dot(along, b - at) > 0)
            {
                touched = edge;
                touchedEdge = along;
            }
            else
            {
                winding[side] += faces ? 1 : -1;
                if (faces && abs(across) < trapezoid.distance[side])
                {
                    trapezoid.edge[side] = edge;
                    trapezoid.distance[side] = abs(across);
                }
            }
        }
        a = b;
    }

    trapezoid.edge = select(winding == 1, trapezoid.edge, NO_EDGE);
    if (touched != NO_EDGE)
    {
        // An edge that it touches from within is its own, at no distance. From without, the edge blocks its view.
        uint side = touchedEdge.y > 0 ? 0 : 1;
        if (leftOf(touchedEdge, ownEdges) > 1e-4)
        {
            trapezoid.edge[side] = touched;
            trapezoid.distance[side] = 0;
        }
        else
            trapezoid.edge[1 - side] = NO_EDGE;
    }
    if (any(winding < 0) || any(winding > 1))
        trapezoid.edge.x = CROSSED;
    return trapezoid;
}
