// A shader at the texels of a map, and at the points that their rays hit. The channel's stream is the normal.
#include "stages/surface.slang"
import deltaview.trace;
import stages.bake.chart;
import stages.bake.sheet;
import stages.copies;

struct Arguments
{
    Sheet sheet;
    Batch batch;
    DisplacedTree displaced; // where the baked object's own `displace` puts its triangles; word 0 for none
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool VIEWS_ALONG_PATHS = false; // `Shading.view` is the normal that a path found
[SpecializationConstant] const bool HAS_ALBEDO = false;

static const float FOOTPRINT = 1e-3; // of a ray where it lands, as a share of the triangle

// Seen from straight above.
Surface surfaceOn(uint at, uint instance, uint triangle, Gradient<float2> weights, bool front, uint texel)
{
    Item item = load<Item>(at);
    Placement placement = item.placement(instance);
    Vertex corners[3];
    float3 offsets[3];
    [ForceUnroll] for (int k = 0; k < 3; k++)
    {
        Element e = item.atPlace(3 * triangle + k);
        e.instance = instance;
        corners[k] = fetchVertex(at, e, placement);
        offsets[k] = displacement(at, corners[k], 0);
        if (arguments.displaced.word != 0)
            offsets[k] = mul(placement.linear, arguments.displaced.corner(triangle, k) - corners[k].local);
        corners[k].relative += offsets[k];
    }
    Gradient<Vertex> vertex = {
        combine(corners[0], corners[1], corners[2], weights.at, 1),
        combine(corners[0], corners[1], corners[2], weights.dx, 0),
        combine(corners[0], corners[1], corners[2], weights.dy, 0),
    };
    float3 u = mul(placement.linear, corners[1].local - corners[0].local) + (offsets[1] - offsets[0]);
    float3 v = mul(placement.linear, corners[2].local - corners[0].local) + (offsets[2] - offsets[0]);
    float3 normal = unit(cross(unit(u), unit(v))) * (front != placement.mirrors() ? 1 : -1);
    Identity identity = { at, instance, triangle, placement.mirrors() };
    Surface surface = Surface(identity, vertex, arguments.sheet.place(texel) + 0.5, front, false, float2(0));
    surface.s.view = surface.s.face_normal = normal;
    surface.s.pixel_size = min(length(vertex.dx.relative), length(vertex.dy.relative));
    surface.stream.xyz = dot(vertex.at.stream.xyz, vertex.at.stream.xyz) > 1e-12 ? surface.stream.xyz : normal;
    return surface;
}

Surface surfaceOf(uint texel)
{
    Sheet sheet = arguments.sheet;
    uint triangle = sheet.owners[texel] - 1;
    Flat flat = Flat(arguments.batch.word, triangle, sheet.size);
    return surfaceOn(arguments.batch.word, 0, triangle, flat.weights(sheet.place(texel) + 0.5), true, texel);
}

void moveTo(Path* path, Surface surface)
{
    path.relative = surface.s.relative;
    path.normal = surface.stream.xyz;
    path.faceNormal = surface.s.face_normal;
    path.pixelSize = clearance(surface.s) / CLEARED_PIXELS;
}

// Adds what `shade` returns to each texel. The batch is the one item that is baked.
[shader("compute")] [numthreads(GROUP, 1, 1)]
void shadeTexels(uint3 id: SV_DispatchThreadID)
{
    Sheet sheet = arguments.sheet;
    uint thread = threadNumber(id);
    if (thread >= sheet.count)
        return;
    Surface surface = surfaceOf(sheet.texel(thread));
    if (VIEWS_ALONG_PATHS)
        surface.s.view = sheet.paths[thread].normal;
    float4 value = userShade(surface.v, parametersOf(surface.item), surface.s);
    value.a *= load<Style>(surface.item.block).opacity;
    sheet.sums[sheet.texel(thread)] += isFinite(value.rgb + value.a) ? value : float4(0);
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void startPaths(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id);
    if (thread >= arguments.sheet.count)
        return;
    Path* path = arguments.sheet.paths + thread;
    moveTo(path, surfaceOf(arguments.sheet.texel(thread)));
    path.throughput = 1;
    path.item = 0;
}

bool hitsBatch(uint thread)
{
    if (thread >= arguments.sheet.count)
        return false;
    return arguments.sheet.paths[thread].item - arguments.batch.word < arguments.batch.rows * arguments.batch.stride;
}

// Moves a path to what it hit: a little inside the triangle, for the same reason as a texel.
Surface land(uint thread)
{
    Path* path = arguments.sheet.paths + thread;
    Gradient<float2> weights = { lerp(path.weights, 1.0 / 3, FOOTPRINT), float2(FOOTPRINT, 0), float2(0, FOOTPRINT) };
    Surface surface = surfaceOn(path.item, path.instance, path.triangle, weights, path.front != 0,
                                arguments.sheet.texel(thread));
    if (any(path.cutNormal != 0)) // a cut has the material of the surface beside it
    {
        surface.s.relative = path.cutPoint;
        surface.s.position = path.cutPoint + frame.eye;
        surface.s.view = surface.s.face_normal = surface.stream.xyz = path.cutNormal * (path.front != 0 ? 1 : -1);
    }
    moveTo(path, surface);
    return surface;
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void landPaths(uint3 id: SV_DispatchThreadID)
{
    if (hitsBatch(threadNumber(id)))
        land(threadNumber(id));
}

// Also takes what the surface emits, which is its colour with `IN_DARKNESS` set, and what it reflects.
// Without an `albedo` function, that is what an even white light adds to its colour.
[shader("compute")] [numthreads(GROUP, 1, 1)]
void reflectPaths(uint3 id: SV_DispatchThreadID)
{
    Sheet sheet = arguments.sheet;
    uint thread = threadNumber(id);
    if (!hitsBatch(thread))
        return;
    Surface surface = land(thread);
    UserParameters p = parametersOf(surface.item);
    float3 emitted = 0, lit = 0;
    for (uint white = 0; white < (HAS_ALBEDO ? 1 : 2); white++)
    {
        evenLight = white;
        lit = userShade(surface.v, p, surface.s).rgb;
        emitted = white == 0 ? lit : emitted;
    }
    float3 albedo = HAS_ALBEDO ? userAlbedo(surface.v, p, surface.s) : lit - emitted;
    emitted = drawsSide(surface.s.front) && isFinite(emitted) ? max(emitted, 0) : 0;
    sheet.sums[sheet.texel(thread)] += float4(sheet.paths[thread].throughput * emitted, 0);
    sheet.paths[thread].throughput *= isFinite(albedo) ? saturate(albedo) : 0;
}
