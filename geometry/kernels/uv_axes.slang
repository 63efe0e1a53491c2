// What tangents and bitangents share: the directions of an image's axes on the surface.
import deltaview;
import polygon;

// Polygons as they are triangulated now. All of it is absent where triangles never change.
struct Triangulation { Faces faces; Polygons polygons; Stream<float4> areas; }

// Sums over the triangles around `e` that share its UV. `up` is towards smaller v, as in glTF.
void uvAxes(Faces faces, Triangulation now, Fans fans, Stream<float3> position, Stream<float2> uv, Element e,
            out float3 right, out float3 up)
{
    now.faces.corner = faces.corner;
    Faces drawn = now.areas.present ? now.faces : faces;
    uint lastFace = 0xffffffff;
    right = 0;
    up = 0;
    for (uint i = fans.begin(e.vertex), end = fans.end(e.vertex); i < end; i++)
    {
        uint place = fans[i], count = 1;
        Element at = faces.element(place);
        if (uv.layout.domain != VERTEX && any(uv[at] != uv[e]))
            continue;
        Polygon polygon = now.polygons[at.face];
        bool isRedone = now.areas.present && now.areas[at.face].w != 0; // any of its new triangles may use the vertex
        if (isRedone)
        {
            count = at.face == lastFace ? 0 : polygon.size - 2;
            lastFace = at.face;
        }
        for (uint k = 0; k < count; k++)
        {
            uint first = 3 * (isRedone ? polygon.triangle(k) : place / 3);
            Element a = drawn.element(first), b = drawn.element(first + 1), c = drawn.element(first + 2);
            if (all(uint3(a.vertex, b.vertex, c.vertex) != e.vertex))
                continue;
            float3 ab = position[b] - position[a], ac = position[c] - position[a];
            float2 s = uv[b] - uv[a], t = uv[c] - uv[a];
            float weight = sign(s.x * t.y - s.y * t.x) * length(cross(ab, ac));
            right += unit(ab * t.y - ac * s.y) * weight;
            up -= unit(ac * s.x - ab * t.x) * weight;
        }
    }
}
