// What tangents and bitangents share: the directions of an image's axes on the surface.
import deltaview;

// Sums over the triangles around `e` that share its UV. `up` is towards smaller v, as in glTF.
// If polygons have been cut anew, each of their triangles gives way to the one `drawn` in its place.
void uvAxes(Faces faces, Faces drawn, Fans fans, Stream<float3> position, Stream<float2> uv, Element e,
            out float3 right, out float3 up)
{
    drawn.corner = faces.corner;
    if (!drawn.index.present)
        drawn = faces;
    right = 0;
    up = 0;
    for (uint i = fans.begin(e.vertex), end = fans.end(e.vertex); i < end; i++)
    {
        uint place = fans[i], first = place - place % 3;
        if (uv.layout.domain != VERTEX && any(uv[faces.element(place)] != uv[e]))
            continue;
        Element a = drawn.element(first), b = drawn.element(first + 1), c = drawn.element(first + 2);
        float3 ab = position[b] - position[a], ac = position[c] - position[a];
        float2 s = uv[b] - uv[a], t = uv[c] - uv[a];
        float weight = sign(s.x * t.y - s.y * t.x) * length(cross(ab, ac));
        right += unit(ab * t.y - ac * s.y) * weight;
        up -= unit(ac * s.x - ab * t.x) * weight;
    }
}
