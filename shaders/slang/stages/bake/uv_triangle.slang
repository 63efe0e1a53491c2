// The triangles of the object that is baked, where its UVs put them on the map. Lengths are in texels.
import deltaview;
import stages.item;

[SpecializationConstant] const uint UV_LAYOUT = 0;
[SpecializationConstant] const uint UV_WORD = 0; // of the item

// A texel's point keeps this far from its triangle's edges, or it could lie in the wall that meets it there.
static const float INSET = 0.02;

float cross2(float2 a, float2 b) { return a.x * b.y - a.y * b.x; }

struct UvTriangle
{
    float2 corners[3];

    __init(uint at, uint triangle, float2 size)
    {
        Item item = load<Item>(at);
        [ForceUnroll] for (uint k = 0; k < 3; k++)
            corners[k] = checked<float2>(load<uint>(at + UV_WORD), UV_LAYOUT)[item.atPlace(3 * triangle + k)] * size;
    }

    // From corner k to the next.
    float2 edge(uint k) { return corners[(k + 1) % 3] - corners[k]; }

    // Twice the area, and negative if it is mirrored.
    float spread() { return cross2(edge(0), edge(1)); }

    // How far within each edge a point lies, if it may move by `reach` along each axis.
    float3 within(float2 point, float reach = 0)
    {
        float3 depths;
        [ForceUnroll] for (uint k = 0; k < 3; k++)
        {
            float2 along = normalize(edge(k));
            depths[k] = cross2(along, point - corners[k]) * sign(spread()) + reach * (abs(along.x) + abs(along.y));
        }
        return depths;
    }

    bool touchesTexel(float2 centre)
    {
        float2 low = min(corners[0], min(corners[1], corners[2])), high = max(corners[0], max(corners[1], corners[2]));
        return all(centre + 0.5 > low) && all(centre - 0.5 < high) && all(within(centre, 0.5) > 0);
    }

    float2 nearest(float2 point)
    {
        float2 best = corners[0];
        [ForceUnroll] for (uint k = 0; k < 3; k++)
        {
            float2 onEdge = corners[k] + edge(k) * saturate(dot(point - corners[k], edge(k)) / dot(edge(k), edge(k)));
            best = distance(onEdge, point) < distance(best, point) ? onEdge : best;
        }
        return all(within(point) >= 0) ? point : best;
    }

    // Those of the second and third corners, at the place on it that stands for the texel at `centre`.
    Gradient<float2> weights(float2 centre)
    {
        float2 u = edge(0), v = -edge(2), from = nearest(centre) - corners[0];
        float2 at = float2(cross2(from, v), cross2(u, from)) / spread();
        float3 heights = abs(spread()) / float3(length(edge(1)), length(v), length(u));
        float3 inset = max(saturate(float3(1 - at.x - at.y, at)), min(INSET / heights, 0.2));
        return { inset.yz / (inset.x + inset.y + inset.z), float2(v.y, -u.y) / spread(), float2(-v.x, u.x) / spread() };
    }
}

// Whether it has an area in space.
bool isSolid(Item item, uint triangle)
{
    float3 first = item.position[item.elements[3 * triangle]];
    float3 u = item.position[item.elements[3 * triangle + 1]] - first,
           v = item.position[item.elements[3 * triangle + 2]] - first;
    return largest(abs(cross(unit(u), unit(v)))) > 1e-6;
}
