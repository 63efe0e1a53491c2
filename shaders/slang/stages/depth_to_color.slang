// Depth as grey. To normalise it, `measure` first finds the nearest and the farthest depth that was drawn.
import passes.sockets;

struct Arguments
{
    uint* extremes; // the bits of the greatest depth, and the inverted bits of the least; both start as zero
    uint block;     // the side of the square that one thread of `measure` looks at
    uint linear, normalize;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[vk::binding(18)] Sampler2D<float> depthImage;
[vk::binding(26)] RWTexture2D<float4> resultImage;

static const float MARGIN = 0.05; // keeps what was drawn apart from the background

// Positive floats are in the order of their bits.
[shader("compute")] [numthreads(8, 8, 1)]
void measure(uint3 id: SV_DispatchThreadID)
{
    Sampled<float> depths = { depthImage };
    int2 first = int2(id.xy * arguments.block), end = min(first + int(arguments.block), depths.size);
    uint2 found = 0;
    for (int y = first.y; y < end.y; y++)
        for (int x = first.x; x < end.x; x++)
        {
            float depth = depthImage.Load(int3(x, y, 0));
            if (depth > 0)
                found = max(found, uint2(asuint(depth), ~asuint(depth)));
        }
    if (found.x != 0)
    {
        InterlockedMax(arguments.extremes[0], found.x);
        InterlockedMax(arguments.extremes[1], found.y);
    }
}

float valueOf(float depth, Texel at)
{
    return arguments.linear != 0 ? dot(unproject(at.uv * frame.size, depth), frame.forward) : depth;
}

float greyOf(Sampled<float> depths, Texel at)
{
    float depth = depths[at];
    if (arguments.normalize == 0)
        return arguments.linear != 0 ? depths.distance(at) : depth;
    if (depth <= 0)
        return arguments.linear != 0 ? 1 : 0;
    float near = valueOf(asfloat(arguments.extremes[0]), at), far = valueOf(asfloat(~arguments.extremes[1]), at);
    float low = min(near, far), span = abs(far - near);
    return span > 1e-5 * abs(low) ? lerp(MARGIN, 1 - MARGIN, (valueOf(depth, at) - low) / span) : 0.5;
}

[shader("compute")] [numthreads(8, 8, 1)]
void shade(uint3 id: SV_DispatchThreadID)
{
    Sampled<float> depths = { depthImage };
    Stored<float4> result = { resultImage };
    Texel at = { int2(id.xy), result.size };
    if (all(at.index < at.size))
        resultImage[at.index] = float4(float3(greyOf(depths, at)), 1);
}
