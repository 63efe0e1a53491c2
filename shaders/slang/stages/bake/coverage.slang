// Which triangle each texel belongs to, and whether a UV set is fit to be baked in.
//
// Each triangle is drawn as a rectangle that holds every texel it touches, and the nearest triangle wins.
import deltaview;
import stages.bake.uv_triangle;
import stages.item;

struct UvStatistics
{
    uint solid;      // triangles with an area in space
    uint collapsed;  // those of them that have none on the map
    uint outside;    // those that leave the map
    uint area;       // their sum on the map, each rounded down to a step
    uint inside;     // texel centres, once for each triangle that holds them
    uint overlapped; // those of them that another triangle already held
}

struct Arguments
{
    UvStatistics* statistics;
    uint* marks; // a word for each texel
    uint item;
    float2 size;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool COUNTS_OVERLAP = false;

static const float MARGIN = 0.75; // over half a texel's diagonal
static const float STRAY = 0.25;  // exporters round UVs to just outside the map
static const float AREA_STEPS = 4096; // in a whole map

[shader("compute")] [numthreads(GROUP, 1, 1)]
void count(uint3 id: SV_DispatchThreadID)
{
    Item item = load<Item>(arguments.item);
    if (threadNumber(id) >= item.drawn)
        return;
    uint triangle = item.element(threadNumber(id));
    if (!isSolid(item, triangle))
        return;
    UvTriangle onMap = UvTriangle(arguments.item, triangle, arguments.size);
    bool outside = !isFinite(onMap.spread());
    [ForceUnroll] for (uint k = 0; k < 3; k++)
        outside |= any(abs(onMap.corners[k] - arguments.size / 2) > arguments.size / 2 + STRAY);
    InterlockedAdd(arguments.statistics.solid, 1);
    if (outside)
        InterlockedAdd(arguments.statistics.outside, 1);
    else if (onMap.spread() == 0)
        InterlockedAdd(arguments.statistics.collapsed, 1);
    float share = min(abs(onMap.spread()) / (2 * arguments.size.x * arguments.size.y), 1);
    InterlockedAdd(arguments.statistics.area, uint(AREA_STEPS * share));
}

struct VertexOutput
{
    float4 position : SV_Position;
    nointerpolation uint triangle;
    nointerpolation UvTriangle onMap;
}

[shader("vertex")]
VertexOutput vertexMain(uint id: SV_VulkanVertexID)
{
    Item item = load<Item>(arguments.item);
    uint triangle = item.element(id / 6);
    UvTriangle onMap = UvTriangle(arguments.item, triangle, arguments.size);
    float2 longest = length(onMap.edge(0)) > length(onMap.edge(1)) ? onMap.edge(0) : onMap.edge(1);
    float2 along = normalize(length(longest) > length(onMap.edge(2)) ? longest : onMap.edge(2));
    float2x2 turn = float2x2(along, float2(-along.y, along.x));
    float2 a = mul(turn, onMap.corners[0]), b = mul(turn, onMap.corners[1]), c = mul(turn, onMap.corners[2]);
    uint side = id % 6 < 3 ? id % 6 : id % 6 - 2;
    float2 corner = select((side & uint2(1, 2)) != 0, max(a, max(b, c)) + MARGIN, min(a, min(b, c)) - MARGIN);
    bool drawn = isFinite(onMap.spread()) && onMap.spread() != 0 && isSolid(item, triangle);
    return { drawn ? float4(mul(corner, turn) / arguments.size * 2 - 1, 0, 1) : float4(0, 0, 0, 1), triangle, onMap };
}

// Writes the triangle's number plus one.
[shader("fragment")]
uint fragmentMain(VertexOutput input, out float depth: SV_Depth) : SV_Target
{
    float2 centre = input.position.xy;
    if (!input.onMap.touchesTexel(centre))
        discard;
    if (COUNTS_OVERLAP && all(input.onMap.within(centre) > INSET))
    {
        uint before;
        InterlockedExchange(arguments.marks[uint(centre.y) * uint(arguments.size.x) + uint(centre.x)], 1, before);
        InterlockedAdd(arguments.statistics.inside, 1);
        if (before != 0)
            InterlockedAdd(arguments.statistics.overlapped, 1);
    }
    depth = 1 - 0.5 * distance(input.onMap.nearest(centre), centre);
    return input.triangle + 1;
}
