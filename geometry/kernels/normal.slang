// The area-weighted normal: the sum over the faces around a vertex.
import deltaview;

struct Sources
{
    Faces faces;
    Fans fans;
    Stream<float3> position;
    Stream<float3> areas; // optional: each polygon's, which do not depend on its triangulation
    Stream<uint> weld;    // optional: each vertex's group, which is smoothed as one across a seam
    Fans members;         // optional: each group's vertices
    Stream<float3> given; // optional: corners are smoothed together only where these were equal
}

float3 areaAround(Sources s, Element e, uint vertex)
{
    uint lastFace = 0xffffffff;
    float3 sum = 0;
    for (uint i = s.fans.begin(vertex), end = s.fans.end(vertex); i < end; i++)
    {
        uint place = s.fans[i];
        if (s.given.present && any(s.given[s.faces.element(place)] != s.given[e]))
            continue;
        if (s.areas.present)
        {
            uint face = s.faces.element(place).face;
            sum += face != lastFace ? s.areas[face] : float3(0);
            lastFace = face;
        }
        else
        {
            uint3 corners = s.faces.index[place / 3];
            float3 a = s.position[corners.x];
            sum += cross(s.position[corners.y] - a, s.position[corners.z] - a);
        }
    }
    return sum;
}

float3 derive(Sources s, Element e)
{
    if (!s.weld.present)
        return unit(areaAround(s, e, e.vertex));
    float3 sum = 0;
    for (uint group = s.weld[e.vertex], i = s.members.begin(group); i < s.members.end(group); i++)
        sum += areaAround(s, e, s.members[i]);
    return unit(sum);
}
