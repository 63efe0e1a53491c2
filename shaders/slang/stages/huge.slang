// A triangle of any size, which may reach behind the eye, for many threads to rasterise.
//
// It is never clipped: its edges are lines in homogeneous pixel coordinates (Olano and Greer's method). An edge
// between two snapped corners is tested in integers as well, so it meets the other rasterisers' without a crack.
import deltaview;
import stages.visibility;

static const uint PIECE = 8192; // about how many pixels one work group takes

// The pixels around a triangle, in the frame, cut into bands of rows.
struct Bands
{
    int2 first, size;

    __init(float4 p, float4 q, float4 r)
    {
        bool isInFront = min(p.w, min(q.w, r.w)) > 0;
        float2 least = isInFront ? min(toPixel(p), min(toPixel(q), toPixel(r))) : 0;
        float2 greatest = isInFront ? max(toPixel(p), max(toPixel(q), toPixel(r))) : frame.size;
        first = int2(clamp(least - 1, 0, frame.size));
        size = int2(clamp(greatest + 2, 0, frame.size)) - first;
    }

    property uint rows { get { return max(PIECE / max(size.x, 1), 1); } }
    property uint count { get { return size.x == 0 ? 0 : (size.y + rows - 1) / rows; } }
}

struct Corner
{
    float3 place; // homogeneous, scaled so that products neither overflow nor vanish
    float depth;  // times `place.z`
    bool isSnapped;
    int2 grid;

    __init(float4 clip)
    {
        isSnapped = canSnap(clip);
        grid = isSnapped ? snapped(clip) : 0;
        clip /= isSnapped ? clip.w : max(largest(abs(clip.xyw)), 1e-37);
        place = isSnapped ? float3(float2(grid) / SUBPIXELS, 1) : float3((clip.xy + clip.w) * 0.5 * frame.size, clip.w);
        depth = clip.z;
    }
}

struct Edge
{
    float3 line; // positive on its right
    bool isSnapped;
    int2 from, to;

    // The same corners the other way round give exactly the negative line.
    __init(Corner a, Corner b)
    {
        float3 u = a.place, v = b.place;
        bool isInOrder = u.x != v.x ? u.x < v.x : u.y != v.y ? u.y < v.y : u.z < v.z;
        line = cross(isInOrder ? u : v, isInOrder ? v : u) * (isInOrder ? 1 : -1);
        isSnapped = a.isSnapped && b.isSnapped;
        from = a.grid;
        to = b.grid;
    }

    int64_t exactAt(int2 point)
    {
        return int64_t(to.x - from.x) * (point.y - from.y) - int64_t(to.y - from.y) * (point.x - from.x);
    }

    // The weight of the opposite corner at a point of the subpixel grid. It is negative outside.
    float weightAt(int2 point)
    {
        if (!isSnapped)
            return dot(line, float3(float2(point) / SUBPIXELS, 1));
        return float(exactAt(point) - exclusive(from, to)) / (SUBPIXELS * SUBPIXELS);
    }
}

struct HugeTriangle
{
    Edge edges[3]; // clockwise, each opposite its corner
    float3 depths; // over the determinant
    bool isFlat, isAnticlockwise;

    __init(float4 p, float4 q, float4 r)
    {
        Corner a = Corner(p), b = Corner(q), c = Corner(r);
        Edge first = Edge(a, b);
        float determinant = first.isSnapped && c.isSnapped ? float(first.exactAt(c.grid)) / (SUBPIXELS * SUBPIXELS)
                                                           : dot(first.line, c.place);
        isFlat = determinant == 0;
        isAnticlockwise = determinant < 0;
        Corner second = Corner(isAnticlockwise ? r : q), third = Corner(isAnticlockwise ? q : r);
        edges = { Edge(second, third), Edge(third, a), Edge(a, second) };
        depths = float3(a.depth, second.depth, third.depth) / abs(determinant);
    }

    // Narrows a first column and an end to those that it may cover between two rows.
    int2 columns(int2 within, float top, float bottom)
    {
        float2 span = within;
        [ForceUnroll] for (int i = 0; i < 3; i++)
        {
            float3 line = edges[i].line;
            float height = max(line.y * top, line.y * bottom) + line.z + 2 * (abs(line.x) + abs(line.y));
            span.x = line.x > 0 ? max(span.x, -height / line.x) : span.x;
            span.y = line.x < 0 ? min(span.y, -height / line.x) : line.x == 0 && height < 0 ? 0 : span.y;
        }
        return int2(clamp(span, within.x, within.y));
    }

    // Negative where it does not cover the point, or is nearer than the near plane.
    float depthAt(int2 point)
    {
        float3 weights = float3(edges[0].weightAt(point), edges[1].weightAt(point), edges[2].weightAt(point));
        float depth = dot(weights, depths);
        return all(weights >= 0) && depth <= 1 ? depth : -1;
    }
}
