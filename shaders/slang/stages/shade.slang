// A shader in compute: shades, once for each pixel, each of a batch's triangles that is visible in it.
#include "stages/surface.slang"
import stages.tiles;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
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

// What a triangle belongs to. A thread keeps it from pixel to pixel.
struct Owner
{
    uint at; // 0 at first
    Item item;
    uint instance;
    Placement placement;

    [mutating] Triangle find(uint number)
    {
        uint found = ofView(arguments.clusters, arguments.triangles)[number / CLUSTER].item;
        bool isNew = STRIP == 1 || found != at;
        at = found;
        if (isNew)
            item = fetch<Item>(at);
        Triangle triangle = Triangle(item, number);
        if (isNew || triangle.instance != instance)
            placement = item.placement(triangle.instance);
        instance = triangle.instance;
        return triangle;
    }
}

Surface pointAt(Owner owner, Triangle point, float2 centre)
{
    Element e = Element(point.element, point.element, 0, 0, point.instance);
    Vertex at = fetchVertex(owner.at, e, owner.placement), flat = combine(at, at, at, float2(0), 0);
    float2 offset = (centre - toPixel(toClip(at.relative))) / pointRadius(owner.item.width(e, at.relative));
    Identity identity = { owner.at, point.instance, point.element, 0 };
    return Surface(identity, { at, flat, flat }, centre, true, true, offset / max(length(offset), 1));
}

Surface surfaceAt(Owner owner, Triangle triangle, float2 centre)
{
    Item item = owner.item;
    Placement placement = owner.placement;
    uint element = item.element(triangle.element);
    Vertex corners[3];
    float3 h[3];
    [ForceUnroll] for (int k = 0; k < 3; k++)
    {
        Element e = item.atPlace(3 * element + k);
        e.instance = triangle.instance;
        corners[k] = fetchVertex(owner.at, e, placement);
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
    Identity identity = { owner.at, triangle.instance, element, placement.mirrors() };
    return Surface(identity, vertex, centre, (dot(a, h[0]) < 0) != (identity.mirrored != 0), false, float2(0));
}

// A bit for the first sample of each of the batch's triangles. Gathering them lets neighbouring threads shade in step.
uint samplesToShade(uint2 pixel)
{
    Opaque opaque = arguments.opaque;
    uint pending = 0;
    for (uint sample = 0; sample < SAMPLES; sample++)
        if (opaque.visibility.triangle(pixel, sample) - arguments.firstNumber < arguments.triangles
            && opaque.firstSampleOf(pixel, sample) == sample)
            pending |= 1u << sample;
    return pending;
}

// So that a colour is the same whether it is stored in an image, which NVIDIA's GPUs round towards zero, or packed.
// It is done on the bits, since their compiler drops a conversion to 16 bits and back.
float3 nearestHalves(float3 color) { return asfloat((asuint(color) + 0x1000) & ~0x1fffu); }

void shadePixel(inout Owner owner, uint2 pixel, uint pending)
{
    Opaque opaque = arguments.opaque;
    float4 sum = SAMPLES == 1 ? 0 : arguments.clear * opaque.visibility.samplesOf(pixel, 0);
    do
    {
        uint sample = SAMPLES == 1 ? 0 : firstbitlow(pending), number = opaque.visibility.triangle(pixel, sample);
        Triangle triangle = owner.find(number - arguments.firstNumber);
        Surface surface = IS_WIDE ? pointAt(owner, triangle, pixel + 0.5) : surfaceAt(owner, triangle, pixel + 0.5);
        if (CHANNEL != COLOR_CHANNEL)
            *opaque.channelAt(pixel) = surface.channel(opaque.visibility.depth(pixel, 0));
        else
        {
            float4 color = float4(nearestHalves(surface.color().rgb), 1);
            if (RESOLVES)
                sum += color * (SAMPLES == 1 ? 1 : opaque.visibility.samplesOf(pixel, number));
            else
                *opaque.colorAt(pixel, sample) = packColor(color);
        }
        pending &= pending - 1;
        if (RESOLVES && (SAMPLES == 1 || pending == 0))
            result[texelOf(pixel)] = sum / SAMPLES;
    } while (SAMPLES > 1 && pending != 0);
}

[shader("compute")] [numthreads(8, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint2 first = arguments.tiles.stripOf(id.xy);
    uint pending = 0, samples = 0; // a bit for each pixel to shade
    for (uint i = 0; i < STRIP; i++)
        if (i < stripLength(first))
        {
            samples = samplesToShade(first + uint2(i, 0));
            pending |= samples != 0 ? 1u << i : 0;
            if (RESOLVES && samples == 0)
                result[texelOf(first + uint2(i, 0))] = arguments.clear;
        }
    Owner owner = {};
    if (pending != 0) do
    {
        uint2 pixel = first + uint2(STRIP == 1 ? 0 : firstbitlow(pending), 0);
        shadePixel(owner, pixel, STRIP == 1 || SAMPLES == 1 ? samples : samplesToShade(pixel));
        pending &= pending - 1;
    } while (STRIP > 1 && pending != 0);
}
