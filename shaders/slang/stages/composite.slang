// Resolves a scene pass onto its target: at each sample, the translucent over the nearest opaque.
import deltaview;
import stages.fragments;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Fragments fragments;
    float* depths; // what the target's depth becomes, if it is needed
    float4 clear;
    uint rows;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool HAS_FRAGMENTS = false;
[SpecializationConstant] const bool HAS_TARGET_COLOR = false;
[SpecializationConstant] const bool WRITES_DEPTH = false;

#ifdef MULTISAMPLED
[vk::binding(20)] Texture2DMSArray<float4> rasterColor;
#else
[vk::binding(20)] Texture2DArray<float4> rasterColor;
#endif
[vk::binding(21)] Texture2D<float4> targetColor;
[vk::binding(26)] RWTexture2D<float4> result;

float4 over(float4 front, float4 back) { return front + (1 - front.a) * back; }

[shader("compute")] [numthreads(16, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint2 pixel = id.xy + uint2(0, arguments.fragments.firstRow);
    if (any(pixel >= frame.size) || id.y >= arguments.rows)
        return;
    if (HAS_FRAGMENTS && all(id == 0)) // the host redoes the frame if the pool was too small
        frame.feedback[0] = max(frame.feedback[0], arguments.fragments.heads[0]);

    Opaque opaque = arguments.opaque;
    float4 under = HAS_TARGET_COLOR ? targetColor.Load(int3(texelOf(pixel), 0)) : arguments.clear;
    float4 sum = 0;
    for (uint sample = 0; sample < SAMPLES; sample++)
    {
        Origin origin;
        float depth = opaque.depth(pixel, sample, origin);
        float4 color = under;
        if (HAS_RASTER && origin == Origin.Raster)
            color = over(LOAD_SAMPLE(rasterColor, pixel, sample), under);
        else if (HAS_VISIBILITY && origin == Origin.Compute)
            color = unpackColor(*opaque.colorAt(pixel, opaque.firstSampleOf(pixel, sample)));
        sum += HAS_FRAGMENTS ? arguments.fragments.blend(pixel, sample, color) : color;
        if (WRITES_DEPTH && sample == 0)
            arguments.depths[pixelIndex(pixel)] = depth;
    }
    result[texelOf(pixel)] = sum / SAMPLES;
}
