// A segment or a point on the screen: two discs, and all between them.
import deltaview;
import stages.item;
import stages.samples;

// The part of a segment that is in front of the eye and near the frame, as two parameters.
float2 visibleSpan(float4 a, float4 b)
{
    float2 span = float2(0, 1), room = 1 + 512.0 / frame.size;
    float4 planes[5] = { float4(0, 0, -1, 0.999), float4(1, 0, 0, room.x), float4(-1, 0, 0, room.x),
                         float4(0, 1, 0, room.y), float4(0, -1, 0, room.y) };
    [ForceUnroll] for (int i = 0; i < 5; i++)
    {
        float from = dot(planes[i], a), to = dot(planes[i], b);
        if (from < 0)
            span.x = to < 0 ? 2 : max(span.x, from / (from - to));
        else if (to < 0)
            span.y = min(span.y, from / (from - to));
    }
    return span;
}

struct Capsule
{
    float4 ends; // in pixels
    float2 radii; // zero if it is not drawn

    static Capsule none() { return Capsule(float4(0), float2(0)); }

    // Of the visible `span` between two relative positions, at which it has these `sizes`.
    static Capsule between(Item item, float3 a, float3 b, float2 sizes, out float2 span)
    {
        span = visibleSpan(toClip(a), toClip(b));
        if (!(isFinite(a + b) && any(sizes > 0) && span.x <= span.y))
            return none();
        float3 from = lerp(a, b, span.x), to = lerp(a, b, span.y);
        sizes = lerp(sizes.xx, sizes.yy, span);
        float2 widths = float2(item.width(sizes.x, from), item.width(sizes.y, to));
        return Capsule(float4(toPixel(toClip(from)), toPixel(toClip(to))), max(widths / 2, SAMPLES == 1 ? 0.5 : 0.25));
    }

    property bool isDrawn { get { return radii.x > 0; } }

    // From its axis to a point, as a fraction of its radius there.
    float2 fromAxis(float2 pixel)
    {
        float2 axis = ends.zw - ends.xy, from = pixel - ends.xy;
        float along = saturate(dot(from, axis) / max(dot(axis, axis), 1e-6));
        return (from - along * axis) / lerp(radii.x, radii.y, along);
    }

    bool covers(float2 pixel) { return isDrawn && length(fromAxis(pixel)) <= 1; }
}
