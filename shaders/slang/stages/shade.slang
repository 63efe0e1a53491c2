// A shader in compute: shades, once for each pixel, each of a batch's triangles that is visible in it.
#include "stages/surface.slang"
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Cluster* clusters;
    uint triangles;
    uint firstNumber;
    float4 clear;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool RESOLVES = false; // the batch is all that is drawn, so this is the last step
[vk::binding(26)] RWTexture2D<float4> result;

// The pixel's centre is at zero. Snapped as for rasterising, since that is what the hardware interpolates.
float3 homogeneous(float4 clip, float2 centre)
{
    float2 scaled = (clip.xy + clip.w) * 0.5 * frame.size - centre * clip.w;
    return float3(canSnap(clip) ? (float2(snapped(clip)) / SUBPIXELS - centre) * clip.w : scaled, clip.w);
}

Surface pointAt(uint number, float2 centre)
{
    Triangle point = Triangle(ofView(arguments.clusters, arguments.triangles), number);
    Item item = load<Item>(point.item);
    Element e = Element(point.element, point.element, 0, 0, point.instance);
    Vertex at = fetchVertex(point.item, e, item.placement(point.instance)), flat = combine(at, at, at, float2(0), 0);
    float2 offset = (centre - toPixel(toClip(at.relative))) / pointRadius(item.width(e, at.relative));
    Identity identity = { point.item, point.instance, point.element, 0 };
    return Surface(identity, { at, flat, flat }, centre, true, true, offset / max(length(offset), 1));
}

Surface surfaceAt(uint number, float2 centre)
{
    Triangle triangle = Triangle(ofView(arguments.clusters, arguments.triangles), number);
    Item item = load<Item>(triangle.item);
    Placement placement = item.placement(triangle.instance);
    uint element = item.element(triangle.element);
    Vertex corners[3];
    float3 h[3];
    [ForceUnroll] for (int k = 0; k < 3; k++)
    {
        Element e = item.atPlace(3 * element + k);
        e.instance = triangle.instance;
        corners[k] = fetchVertex(triangle.item, e, placement);
        h[k] = homogeneous(toClip(corners[k].relative), centre);
    }
    // Each corner's weight is linear in the pixel, but for a common divisor. Columns: by x, by y, here.
    float3 a = cross(h[1], h[2]), b = cross(h[2], h[0]), c = cross(h[0], h[1]), sum = a + b + c;
    float2 weights = float2(b.z, c.z) / sum.z;
    Gradient<Vertex> vertex = {
        combine(corners[0], corners[1], corners[2], weights, 1),
        combine(corners[0], corners[1], corners[2], (float2(b.x, c.x) - weights * sum.x) / sum.z, 0),
        combine(corners[0], corners[1], corners[2], (float2(b.y, c.y) - weights * sum.y) / sum.z, 0),
    };
    Identity identity = { triangle.item, triangle.instance, element, placement.mirrors() };
    return Surface(identity, vertex, centre, (dot(a, h[0]) < 0) != (identity.mirrored != 0), false, float2(0));
}

[shader("compute")] [numthreads(8, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint2 pixel = id.xy;
    if (any(pixel >= frame.size))
        return;
    Opaque opaque = arguments.opaque;
    uint pending = 0; // gathered first, so that neighbouring threads shade in step
    for (uint sample = 0; sample < SAMPLES; sample++)
        if (opaque.visibility.triangle(pixel, sample) - arguments.firstNumber < arguments.triangles && opaque.firstSampleOf(pixel, sample) == sample)
            pending |= 1u << sample;
    float4 sum = arguments.clear * opaque.visibility.samplesOf(pixel, 0);
    for (; pending != 0; pending &= pending - 1)
    {
        uint sample = SAMPLES == 1 ? 0 : firstbitlow(pending);
        uint number = opaque.visibility.triangle(pixel, sample) - arguments.firstNumber;
        Surface surface = IS_WIDE ? pointAt(number, pixel + 0.5) : surfaceAt(number, pixel + 0.5);
        if (CHANNEL != COLOR_CHANNEL)
        {
            *opaque.channelAt(pixel) = surface.channel();
            continue;
        }
        float4 color = float4(surface.color().rgb, 1);
        if (RESOLVES)
            sum += color * opaque.visibility.samplesOf(pixel, number + arguments.firstNumber);
        else
            *opaque.colorAt(pixel, sample) = packColor(color);
    }
    if (RESOLVES)
        result[texelOf(pixel)] = sum / SAMPLES;
}
