// A shader at the texels of a map, and at the points that their rays hit. The channel's stream is the normal.
#include "stages/spot.slang"
import deltaview.trace;
import stages.bake.uv_triangle;
import stages.bake.sheet;

struct Arguments
{
    Sheet sheet;
    Batch batch;
    DisplacedTree displaced; // where the baked object's own `displace` puts its triangles; word 0 for none
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool VIEWS_ALONG_PATHS = false; // `Shading.view` is the normal that a path found
[SpecializationConstant] const bool HAS_ALBEDO = false;

Spot spotOf(uint texel)
{
    Sheet sheet = arguments.sheet;
    uint triangle = sheet.owners[texel] - 1;
    float2 pixel = sheet.place(texel) + 0.5;
    Gradient<float2> weights = UvTriangle(arguments.batch.word, triangle, sheet.size).weights(pixel);
    return { arguments.batch.word, 0, triangle, weights, true, pixel, arguments.displaced };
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
    Spot spot = spotOf(sheet.texel(thread));
    Surface surface = spot.surface();
    if (VIEWS_ALONG_PATHS)
        surface.s.view = sheet.paths[thread].normal;
    float4 value = spot.shaded(surface);
    sheet.sums[sheet.texel(thread)] += isFinite(value.rgb + value.a) && !EmulatedQuad.isDiscarded ? value : float4(0);
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void startPaths(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id);
    if (thread >= arguments.sheet.count)
        return;
    Path* path = arguments.sheet.paths + thread;
    moveTo(path, spotOf(arguments.sheet.texel(thread)).surface());
    path.throughput = 1;
    path.item = 0;
}

bool hitsBatch(uint thread)
{
    if (thread >= arguments.sheet.count)
        return false;
    return arguments.sheet.paths[thread].item - arguments.batch.word < arguments.batch.rows * arguments.batch.stride;
}

// What a path hit: a little inside the triangle, for the same reason as a texel.
Spot spotHitBy(uint thread)
{
    Path* path = arguments.sheet.paths + thread;
    Gradient<float2> weights = { lerp(path.weights, 1.0 / 3, FOOTPRINT), float2(FOOTPRINT, 0), float2(0, FOOTPRINT) };
    float2 pixel = arguments.sheet.place(arguments.sheet.texel(thread)) + 0.5;
    return { path.item, path.instance, path.triangle, weights, path.front != 0, pixel, arguments.displaced };
}

// Moves a path to what it hit.
Surface land(uint thread)
{
    Path* path = arguments.sheet.paths + thread;
    Surface surface = spotHitBy(thread).surface();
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
    Spot spot = spotHitBy(thread);
    float3 emitted = 0, lit = 0;
    for (uint white = 0; white < (HAS_ALBEDO ? 1 : 2); white++)
    {
        evenLight = white;
        lit = spot.shaded(surface).rgb;
        emitted = white == 0 ? lit : emitted;
    }
    float3 albedo = HAS_ALBEDO ? spot.shaded(surface, true).rgb : lit - emitted;
    emitted = drawsSide(surface.s.front) && isFinite(emitted) ? max(emitted, 0) : 0;
    sheet.sums[sheet.texel(thread)] += float4(sheet.paths[thread].throughput * emitted, 0);
    sheet.paths[thread].throughput *= isFinite(albedo) ? saturate(albedo) : 0;
}
