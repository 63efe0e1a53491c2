// What tangents and bitangents share: the directions of an image's axes on the surface.
import deltaview;

// Polygons as they are cut now. All of it is absent where triangles never change.
struct Cut { Faces faces; Stream<uint2> spans; Stream<float4> areas; }

// Sums over the triangles around `e` that share its UV. `up` is towards smaller v, as in glTF.
void uvAxes(Faces faces, Cut cut, Fans fans, Stream<float3> position, Stream<float2> uv, Element e,
            out float3 right, out float3 up)
{
    cut.faces.corner = faces.corner;
    Faces drawn = cut.areas.present ? cut.faces : faces;
    uint lastFace = 0xffffffff;
    right = 0;
    up = 0;
    for (uint i = fans.begin(e.vertex), end = fans.end(e.vertex); i < end; i++)
    {
        uint place = fans[i], triangle = place / 3, count = 1;
        Element at = faces.element(place);
        if (uv.layout.domain != VERTEX && any(uv[at] != uv[e]))
            continue;
        if (cut.areas.present && cut.areas[at.face].w != 0) // any of the face's new triangles may use it
        {
            triangle = cut.spans[at.face].x - 2 * at.face;
            count = at.face == lastFace ? 0 : cut.spans[at.face].y - 2;
            lastFace = at.face;
        }
        for (uint first = 3 * triangle; first < 3 * (triangle + count); first += 3)
        {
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
