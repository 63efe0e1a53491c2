// Rasterises a batch into the visibility buffer: points and small triangles in compute, a thread for each
// `RUN`, and large triangles through the raster pipeline. Where that is slow, huge ones take many work groups.
import deltaview;
import stages.huge;
import stages.item;
import stages.samples;
import stages.tiles;
import stages.visibility;
import stages.work;

struct Arguments
{
    Visibility visibility;
    Tiles tiles;
    Cluster* clusters;
    uint2* visible; // as in cull.slang
    Work* work;
    Work* hugeWork;
    uint2* pieces; // of those: each is a triangle, numbered through the views, and a band of its rows
    uint* draw;  // an indirect draw of the queue
    uint* queue; // the halves of clusters that have large triangles, numbered through the views
    uint triangles;
    uint firstNumber;
    uint largest; // the side, in pixels, of the largest box that a thread rasterises; at most 64
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool HAS_HUGE = false; // whether huge triangles are rasterised in compute too
static const uint HALF = CLUSTER / 2;
static const uint MOST_PIECES = 1 << 18, NO_PIECE = 0xffffffff;

Cluster* clusters() { return ofView(arguments.clusters, arguments.triangles); }

// Looking first saves atomics under much overdraw, but a small triangle is done sooner without the wait.
void cover(uint2 pixel, uint sample, float depth, uint number, bool looksFirst)
{
    uint64_t* stored = arguments.visibility.at(pixel, sample);
    uint64_t value = uint64_t(asuint(depth)) << 32 | (arguments.firstNumber + number);
    if (depth >= 0 && (!looksFirst || value > *stored))
        InterlockedMax(*stored, value);
}

// Twice the area of a triangle, which is positive if it runs clockwise on the screen.
int edge(int2 a, int2 b, int2 point) { return (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x); }

void fill(int2 a, int2 b, int2 c, float3 depths, int area, uint number)
{
    int2 least = min(a, min(b, c)), greatest = max(a, max(b, c));
    int3 bias = int3(exclusive(b, c), exclusive(c, a), exclusive(a, b));
    int3 alongX = int3(b.y - c.y, c.y - a.y, a.y - b.y) * SUBPIXELS;
    float2 slope = (depths.yz - depths.x) / area;
    for (uint sample = 0; sample < SAMPLES; sample++)
    {
        int2 offset = sampleSixteenths(sample) * (SUBPIXELS / 16);
        int2 first = max((least - offset + SUBPIXELS - 1) >> 8, 0);
        int2 last = min((greatest - offset) >> 8, int2(frame.size) - 1);
        int2 pixel = first;
        if (all(first <= last)) do
        {
            pixel.x = first.x;
            int2 point = pixel * SUBPIXELS + offset;
            int3 weights = int3(edge(b, c, point), edge(c, a, point), edge(a, b, point));
            do
            {
                if (all(weights >= bias))
                    cover(uint2(pixel), sample, depths.x + dot(slope, float2(weights.yz)), number, false);
                weights += alongX;
            } while (++pixel.x <= last.x);
        } while (++pixel.y <= last.y);
    }
}

void fillDisc(Item item, Triangle point, Placement placement, uint number)
{
    float3 relative = placement.apply(item.position[point.element]);
    float width = item.width(Element(0, point.element, 0, 0, point.instance), relative), radius = pointRadius(width);
    float4 clip = toClip(relative), moved = nearer(relative, fetch<Style>(item.block).depth_bias + radius);
    float2 centre = toPixel(clip);
    bool inFrame = clip.z < clip.w && moved.z <= moved.w && all(centre > -radius) && all(centre < frame.size + radius);
    if (!inFrame || !isFinite(relative) || width <= 0)
        return;
    for (uint sample = 0; sample < SAMPLES; sample++)
    {
        float2 shifted = centre - 0.5 - sampleOffset(sample);
        int2 first = max(int2(ceil(shifted - radius)), 0),
             last = min(int2(floor(shifted + radius)), int2(frame.size) - 1);
        for (int y = first.y; y <= last.y; y++)
            for (int x = first.x; x <= last.x; x++)
                if (length(float2(x, y) - shifted) <= radius)
                    cover(uint2(x, y), sample, moved.z / moved.w, number, true);
    }
}

bool isInFrustum(float4 clip) { return all(abs(clip.xyz) < clip.w) && clip.z >= 0; }

// Leaves a triangle to `hugeMain` if few raster units would take long over it. So do all that the pipeline would
// clip, since that shifts their edges a little.
bool leaveToGroups(float4 p, float4 q, float4 r, uint number)
{
    if (!HAS_HUGE)
        return false;
    Bands bands = Bands(p, q, r);
    float2 u = toPixel(q) - toPixel(p), v = toPixel(r) - toPixel(p);
    if (isInFrustum(p) && isInFrustum(q) && isInFrustum(r)
        && min(float(bands.size.x) * bands.size.y, abs(u.x * v.y - u.y * v.x)) < 2 * PIECE)
        return false;
    uint first = reserve(arguments.hugeWork, bands.count, WORK_GROUP);
    bool fits = first + bands.count <= MOST_PIECES;
    for (uint band = 0; band < bands.count && first + band < MOST_PIECES; band++)
        arguments.pieces[first + band] = uint2(viewIndex() * arguments.triangles + number, fits ? band : NO_PIECE);
    return fits;
}

// Returns false if the triangle is left to the raster pipeline.
bool fillTriangle(float4 p, float4 q, float4 r, Placement placement, uint number)
{
    bool outside = any(min(p.xyz - p.w, min(q.xyz - q.w, r.xyz - r.w)) > 0)
        || any(max(p.xy + p.w, max(q.xy + q.w, r.xy + r.w)) < 0);
    if (outside || !isFinite(p.xyw + q.xyw + r.xyw))
        return true;
    int2 a = snapped(p), b = snapped(q), c = snapped(r);
    if (!(canSnap(p) && canSnap(q) && canSnap(r))
        || any(max(a, max(b, c)) - min(a, min(b, c)) > arguments.largest * SUBPIXELS))
        return leaveToGroups(p, q, r, number);
    int area = edge(a, b, c);
    float3 depths = float3(p.z / p.w, q.z / q.w, r.z / r.w);
    if (area != 0 && (SIDE == BOTH_SIDES || drawsSide(area < 0 != placement.mirrors())))
        fill(a, area > 0 ? b : c, area > 0 ? c : b, area > 0 ? depths : depths.xzy, abs(area), number);
    return true;
}

// `large` has a bit for each triangle of the half cluster that holds `number`.
void leaveToPipeline(uint number, uint large)
{
    uint before, at;
    InterlockedOr(clusters()[number / CLUSTER].large[number / HALF % 2], large, before);
    if (before != 0)
        return;
    InterlockedAdd(arguments.draw[0], 3 * HALF, at);
    arguments.draw[1] = 1;
    arguments.queue[at / (3 * HALF)] = (viewIndex() * arguments.triangles + number) / HALF;
}

// The corners of a thread's last triangle. The next one usually shares two, and then need not load them.
struct Corners
{
    uint3 vertices;
    float3 positions[3];

    [mutating] void advance(Item item, uint element)
    {
        Corners last = this;
        [ForceUnroll] for (int k = 0; k < 3; k++)
        {
            vertices[k] = item.elements[3 * element + k];
            bool3 shared = vertices[k] == last.vertices;
            positions[k] = shared.x ? last.positions[0] : shared.y ? last.positions[1] : last.positions[2];
            if (RUN == 1 || !any(shared))
                positions[k] = item.position[vertices[k]];
        }
    }
}

[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint element = workThread(id, CLUSTER / RUN) * RUN, count = arguments.triangles / CLUSTER;
    if (element / CLUSTER >= arguments.work.count)
        return;
    uint2 listed = arguments.visible[element / CLUSTER];
    selectView(listed.x / count);
    Item item = fetch<Item>(listed.y);
    uint first = (listed.x - viewIndex() * count) * CLUSTER + element % CLUSTER,
         own = first - item.firstCluster * CLUSTER;
    if (own >= item.drawn * item.copies)
        return;
    uint length = RUN == 1 ? 1 : min(RUN, item.drawn * item.copies - own), large = 0;
    Placement placement = item.placement(Triangle(item, first).instance);
    Corners corners = { uint3(0xffffffff), { float3(0), float3(0), float3(0) } };
    for (uint i = 0; i < length; i++)
    {
        uint number = first + i;
        Triangle triangle = Triangle(item, number);
        if (RUN > 1 && instancePositionLayout != 0 && triangle.element == 0)
            placement = item.placement(triangle.instance);
        if (IS_WIDE)
            fillDisc(item, triangle, placement, number);
        else
        {
            corners.advance(item, item.element(triangle.element));
            float4 p = toClip(placement.apply(corners.positions[0])), q = toClip(placement.apply(corners.positions[1]));
            large |= fillTriangle(p, q, toClip(placement.apply(corners.positions[2])), placement, number)
                ? 0
                : 1u << number % HALF;
        }
    }
    if (large != 0)
        leaveToPipeline(first, large);
}

// One corner of a triangle that `main` has left to others.
float4 cornerOf(uint number, uint k, out bool isMirrored)
{
    Item item = fetch<Item>(clusters()[number / CLUSTER].item);
    Triangle triangle = Triangle(item, number);
    Placement placement = item.placement(triangle.instance);
    isMirrored = SIDE != BOTH_SIDES && placement.mirrors();
    return toClip(placement.apply(item.position[item.elements[3 * item.element(triangle.element) + k]]));
}

// A work group for each piece of a huge triangle. Adjacent threads take adjacent samples.
[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void hugeMain(uint3 id: SV_DispatchThreadID)
{
    uint nth = workThread(id, WORK_GROUP) / WORK_GROUP;
    if (nth >= min(arguments.hugeWork.count, MOST_PIECES) || arguments.pieces[nth].y == NO_PIECE)
        return;
    selectView(arguments.pieces[nth].x / arguments.triangles);
    uint number = arguments.pieces[nth].x - viewIndex() * arguments.triangles;
    bool isMirrored;
    float4 p = cornerOf(number, 0, isMirrored), q = cornerOf(number, 1, isMirrored),
           r = cornerOf(number, 2, isMirrored);
    HugeTriangle triangle = HugeTriangle(p, q, r);
    if (triangle.isFlat || !drawsSide(triangle.isAnticlockwise != isMirrored))
        return;
    Bands bands = Bands(p, q, r);
    uint top = bands.first.y + arguments.pieces[nth].y * bands.rows,
         rows = min(bands.rows, bands.first.y + bands.size.y - top);
    int2 columns = triangle.columns(int2(bands.first.x, bands.first.x + bands.size.x), top, top + rows);
    uint width = max(columns.y - columns.x, 0);
    for (uint at = id.x % WORK_GROUP; at < rows * width * SAMPLES; at += WORK_GROUP)
    {
        uint2 pixel = uint2(columns.x + at / SAMPLES % width, top + at / SAMPLES / width);
        float depth = triangle.depthAt(int2(pixel) * SUBPIXELS + sampleSixteenths(at % SAMPLES) * (SUBPIXELS / 16));
        if (arguments.tiles.holds(pixel))
            cover(pixel, at % SAMPLES, depth, number, false);
    }
}

struct Large
{
    float4 position : SV_Position;
    nointerpolation uint2 triangle; // its number; twice its view, and 1 if it is mirrored
}

[shader("vertex")]
Large vertexMain(uint id: SV_VulkanVertexID)
{
    uint number = arguments.queue[id / (3 * HALF)] * HALF + id / 3 % HALF;
    selectView(number / arguments.triangles);
    number -= viewIndex() * arguments.triangles;
    if ((clusters()[number / CLUSTER].large[number / HALF % 2] >> number % HALF & 1) == 0)
        return { float4(0, 0, -1, 1), uint2(0) };
    bool isMirrored;
    float4 clip = cornerOf(number, id % 3, isMirrored);
    if (canSnap(clip))
        clip.xy = (float2(snapped(clip)) / SUBPIXELS / frame.size * 2 - 1) * clip.w;
    return { clip, uint2(number, 2 * viewIndex() + uint(isMirrored)) };
}

[shader("fragment")]
void fragmentMain(Large large, uint coverage: SV_Coverage, bool facing: SV_IsFrontFace)
{
    float2 slope = float2(ddx(large.position.z), ddy(large.position.z));
    selectView(large.triangle.y / 2);
    if (!drawsSide(facing != (large.triangle.y % 2 != 0)) || !arguments.tiles.holds(uint2(large.position.xy)))
        return;
    for (uint sample = 0; sample < SAMPLES; sample++)
        if ((coverage >> sample & 1) != 0)
            cover(uint2(large.position.xy), sample, max(large.position.z + dot(slope, sampleOffset(sample)), 0),
                  large.triangle.x, true);
}
