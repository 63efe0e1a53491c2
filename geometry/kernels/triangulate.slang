// One triangle of a polygon as it is now: the one that it was given, unless those no longer cover it.
import deltaview;
import monotone;
import polygon;

struct Sources
{
    Faces faces;
    Polygons polygons;
    Stream<float4> areas;
    Stream<Trapezoid> trapezoids;  // optional: for faces of more than four corners
    Stream<uint> vertices; // optional: each corner's, to be given in its place
}

uint3 cornersAt(Polygon polygon, uint3 i)
{
    return uint3(polygon.corner(i.x), polygon.corner(i.y), polygon.corner(i.z));
}

// The `nth` triangle of a face. An outline that crosses itself has no right triangulation, and keeps the one `given`.
uint3 monotoneTriangle(Stream<Trapezoid> trapezoids, Polygon polygon, uint nth, uint3 given)
{
    uint size = polygon.size, own = 0, side = 0, found = 0;
    for (uint i = 0; i < size; i++)
    {
        uint2 edges = trapezoids[polygon.corner(i)].edge;
        if (edges.x == CROSSED)
            return given;
        [ForceUnroll] for (uint k = 0; k < 2; k++)
            if (edges[k] != NO_EDGE && found++ == nth)
            {
                own = i;
                side = k;
            }
    }
    if (found > size - 2 || found == 0)
        return given;
    if (nth >= found)
        return polygon.corner(0);

    Trapezoid peak = trapezoids[polygon.corner(own)];
    uint edge = peak.edge[side], next = (edge + 1) % size;
    uint below = side == 0 ? edge : next, above = side == 0 ? next : edge;
    for (uint i = 0; i < size; i++)
    {
        Trapezoid other = trapezoids[polygon.corner(i)];
        if (other.edge[side] != edge || !less(other.distance[side], i, peak.distance[side], own))
            continue;
        if (less(other.height, i, peak.height, own))
            below = less(trapezoids[polygon.corner(below)].height, below, other.height, i) ? i : below;
        else
            above = less(other.height, i, trapezoids[polygon.corner(above)].height, above) ? i : above;
    }
    return cornersAt(polygon, side == 0 ? uint3(below, above, own) : uint3(above, below, own));
}

uint3 derive(Sources s, Element e)
{
    uint3 corners = s.faces.triangle_corner[e.row];
    uint face = s.faces.atCorner(corners.x).face;
    if (s.areas[face].w != 0)
    {
        Polygon polygon = s.polygons[face];
        if (polygon.size == 4) // the other diagonal
        {
            uint3 numbers = uint3(polygon.cornerNumber(corners.x), polygon.cornerNumber(corners.y),
                                  polygon.cornerNumber(corners.z));
            corners = cornersAt(polygon, (numbers + 1) % 4);
        }
        else if (s.trapezoids.present)
            corners = monotoneTriangle(s.trapezoids, polygon, polygon.triangleNumber(e.row), corners);
    }
    return s.vertices.present ? uint3(s.vertices[corners.x], s.vertices[corners.y], s.vertices[corners.z]) : corners;
}
