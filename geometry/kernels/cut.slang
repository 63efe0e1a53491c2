// One triangle of a polygon as it is now: the one that it was given, unless those no longer cover it.
import deltaview;
import mountains;

struct Sources
{
    Faces faces;
    Stream<uint2> spans;
    Stream<float4> areas;
    Stream<Sight> sights;  // optional: for faces of more than four corners
    Stream<uint> vertices; // optional: each corner's, to be given in its place
}

// The `nth` triangle of a face. An outline that crosses itself has no right cut, and keeps the one `given`.
uint3 fromMountains(Stream<Sight> sights, uint first, uint size, uint nth, uint3 given)
{
    uint own = 0, side = 0, found = 0;
    for (uint i = 0; i < size; i++)
    {
        uint2 walls = sights[first + i].wall;
        if (walls.x == CROSSED)
            return given;
        [ForceUnroll] for (uint k = 0; k < 2; k++)
            if (walls[k] != NO_WALL && found++ == nth)
            {
                own = i;
                side = k;
            }
    }
    if (found > size - 2 || found == 0)
        return given;
    if (nth >= found)
        return first;

    Sight peak = sights[first + own];
    uint wall = peak.wall[side], next = (wall + 1) % size;
    uint below = side == 0 ? wall : next, above = side == 0 ? next : wall;
    for (uint i = 0; i < size; i++)
    {
        Sight other = sights[first + i];
        if (other.wall[side] != wall || !less(other.distance[side], i, peak.distance[side], own))
            continue;
        if (less(other.height, i, peak.height, own))
            below = less(sights[first + below].height, below, other.height, i) ? i : below;
        else
            above = less(other.height, i, sights[first + above].height, above) ? i : above;
    }
    return first + (side == 0 ? uint3(below, above, own) : uint3(above, below, own));
}

uint3 derive(Sources s, Element e)
{
    uint3 corners = s.faces.triangle_corner[e.row];
    uint face = s.faces.atCorner(corners.x).face;
    if (s.areas[face].w != 0)
    {
        uint first = s.spans[face].x, size = s.spans[face].y;
        if (size == 4)
            corners = first + (corners + 1 - first) % 4; // the other diagonal
        else if (s.sights.present)
            corners = fromMountains(s.sights, first, size, e.row - (first - 2 * face), corners);
    }
    return s.vertices.present ? uint3(s.vertices[corners.x], s.vertices[corners.y], s.vertices[corners.z]) : corners;
}
