// The vertices of sections, which draw.slang includes for DRAWS_SECTIONS. Only where a vertex lies is worked out
// here: its data are blended from the streams themselves, so a section is never stored.

// One of an item's clipping planes, in the space of its geometry.
struct LocalPlane
{
    float4 equation;
    float3 outwards; // in the world: the unit normal of the section

    __init(Item item, uint instance, uint index)
    {
        Plane plane = item.planes[index];
        Placement placement = item.placement(instance, frame.objects[item.object].from(plane.anchor, 0));
        equation = float4(mul(plane.normal, placement.linear), dot(plane.normal, placement.translation) + plane.offset);
        outwards = -unit(plane.normal);
    }

    // Zero within rounding, so that a plane through a layer of vertices shows the cells that it keeps.
    float height(float3 local)
    {
        float exact = dot(equation, float4(local, 1));
        return abs(exact) > 4e-7 * dot(abs(equation), float4(abs(local), 1)) ? exact : 0;
    }
}

// A vertex whose normals and tangents are those of the plane.
Vertex onPlane(Vertex vertex, LocalPlane plane)
{
    float4 normal = float4(plane.outwards, 1), tangent = float4(perpendicular(plane.outwards), 1);
#define FLATTEN(i, name, swizzle, fallback, role) if (role == NORMAL || role == DIRECTION) \
        vertex.v.name = (role == NORMAL ? normal : tangent).swizzle;
    FLOAT_INPUTS(FLATTEN)
    if (STREAM_ROLE == NORMAL || STREAM_ROLE == DIRECTION)
        vertex.stream = STREAM_ROLE == NORMAL ? normal : tangent;
    return vertex;
}

#ifdef DRAWS_CAPS
#include "stages/cap.slang"
#else

// Stands in for a vertex's number, at the point where the edge between these vertices is cut.
uint crossingNumber(uint2 edge) { return min(edge.x, edge.y) * 0x9e3779b1 + max(edge.x, edge.y) | 1u << 31; }

// One slot of the section of one cell by one plane.
//
// The cell's faces are taken as triangles, each of which the plane cuts in a segment or not at all. Those
// segments are the section's edges, and a fan from the end of one fills it. So every shape is cut alike.
struct Cut
{
    uint at, instance, cell, slot, element;
    CellTables tables;
    LocalPlane plane;
    uint size, kept; // how many vertices the cell has, and a bit for each that is above the plane

    __init(uint word, uint copy, uint nth)
    {
        Item item = load<Item>(word);
        uint planes = item.planes.count, pair = nth / sectionSlots();
        at = word;
        instance = copy;
        tables = CellTables(word);
        cell = tables.candidate(pair / planes);
        slot = nth % sectionSlots();
        element = sectionElement(cell, pair % planes);
        plane = LocalPlane(item, copy, pair % planes);
        size = kept = 0;
        [ForceUnroll] for (uint k = 0; k < 8; k++)
            if (k < CELL_WIDTH && tables.vertex(cell, k) >= 0)
            {
                size++;
                kept |= uint(plane.height(position(k)) > 0) << k;
            }
    }

    uint vertex(uint k) { return tables.vertex(cell, k); }
    float3 position(uint k) { return load<Item>(at).position[vertex(k)]; }

    // An edge that crosses the plane is two hexadecimal digits: its kept end, then its other. No edge is 0.
    uint crossing(uint a, uint b)
    {
        return (kept >> a & 1) == (kept >> b & 1) ? 0 : (kept >> a & 1) != 0 ? a << 4 | b : b << 4 | a;
    }

    // The crossings at the ends of this slot's segment and, for a fan, at its apex. All are 0 in an empty slot.
    uint3 crossings(bool fanned)
    {
        uint apex = 0, passed = 0;
        for (uint face = 0; face < 6 && kept != 0 && kept != (1u << size) - 1; face++)
        {
            uint4 c = tables.shapes[6 * size + face] >> uint4(0, 8, 16, 24) & 0xff;
            if (c.z != c.w && min(vertex(c.y), vertex(c.w)) < min(vertex(c.x), vertex(c.z)))
                c = c.yzwx; // both cells of a quad split it from its lowest vertex
            for (uint part = 0; part < (c.z != c.w ? 2 : 1); part++)
            {
                uint2 far = part == 0 ? c.yz : c.zw;
                uint3 sides = uint3(crossing(c.x, far.x), crossing(far.x, far.y), crossing(far.y, c.x));
                uint2 ends = sides.x == 0 ? sides.yz : sides.y == 0 ? sides.xz : sides.xy;
                apex = apex != 0 ? apex : ends.x;
                if (ends.x != 0 && !(fanned && any(ends == apex)) && passed++ == slot)
                    return uint3(ends, apex);
            }
        }
        return 0;
    }

    // How far along an edge the plane is, from the end that is cut away.
    float fraction(uint edge)
    {
        float below = plane.height(position(edge & 15));
        return saturate(below / min(below - plane.height(position(edge >> 4)), -1e-37));
    }

    float3 point(uint edge) { return lerp(position(edge & 15), position(edge >> 4), fraction(edge)); }

    // One for the point where an edge is cut, which is the same in every cell around that.
    uint number(uint edge)
    {
        return fraction(edge) == 0 ? vertex(edge & 15) : crossingNumber(uint2(vertex(edge & 15), vertex(edge >> 4)));
    }

    Vertex blended(uint edge, Placement placement)
    {
        Vertex a = fetchRows(at, Element(cell, vertex(edge & 15), 0, 0, instance), placement);
        Vertex b = fetchRows(at, Element(cell, vertex(edge >> 4), 0, 0, instance), placement);
        return onPlane(combine(a, b, b, float2(fraction(edge), 0), 1), plane);
    }
}

// A corner of the `nth` triangle of an item's sections. Returns whether there is such a triangle.
bool sectionCorner(uint at, uint instance, Placement placement, uint nth, uint corner, inout Vertex vertex,
                   out uint element)
{
    Cut cut = Cut(at, instance, nth);
    uint3 edges = cut.crossings(true);
    element = cut.element;
    if (edges.x == 0)
        return false;
    float3 apex = cut.point(edges.z), area = cross(unit(cut.point(edges.x) - apex), unit(cut.point(edges.y) - apex));
    edges = dot(area, cut.plane.equation.xyz) > 0 ? edges.yxz : edges; // it faces what is cut away
    vertex = cut.blended(corner == 0 ? edges.x : corner == 1 ? edges.y : edges.z, placement);
    return true;
}

// Likewise, both ends of a segment, and numbers for them.
bool sectionEnds(uint at, uint instance, Placement placement, uint nth, inout Vertex a, inout Vertex b,
                 out uint element, inout uint2 numbers)
{
    Cut cut = Cut(at, instance, nth);
    uint3 edges = cut.crossings(false);
    element = cut.element;
    if (edges.x == 0)
        return false;
    a = cut.blended(edges.x, placement);
    b = cut.blended(edges.y, placement);
    numbers = uint2(cut.number(edges.x), cut.number(edges.y));
    return true;
}

#endif
