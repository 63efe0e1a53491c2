// Resolves a scene pass onto its target: at each sample, the translucent over the nearest opaque.
import deltaview;
import stages.fragments;
import stages.tiles;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
    Fragments fragments;
    DeepLists deep;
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

// The host draws the frame again if it needed more than there was. The words are those of `Feedback` in abuffer.py.
void report(Counters counters)
{
    frame.feedback[0] = max(frame.feedback[0], counters.fragments);
    if (uint64_t(arguments.deep.lists) == 0)
        return;
    frame.feedback[1] = max(frame.feedback[1], counters.longest);
    frame.feedback[2] = max(frame.feedback[2], counters.sorted.count);
}

[shader("compute")] [numthreads(8, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    Fragments fragments = arguments.fragments;
    if (HAS_FRAGMENTS && all(id == 0))
        report(*fragments.counters);
    uint2 pixel = arguments.tiles.pixelAt(id.xy, fragments.firstRow);
    if (any(pixel >= frame.size) || pixel.y - fragments.firstRow >= arguments.rows)
        return;
    uint first = HAS_FRAGMENTS ? *fragments.head(pixel) : 0;
    bool isDeep = HAS_FRAGMENTS && fragments.isDeep(first);
    if (isDeep && uint64_t(arguments.deep.lists) == 0)
        frame.feedback[1] = DEEP + 1;
    if (isDeep && (uint64_t(arguments.deep.lists) == 0 || !arguments.deep.fit(fragments.counters)))
        return;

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
        if (HAS_FRAGMENTS)
        {
            let layers = isDeep ? arguments.deep.blended(fragments.listOf(pixel), sample)
                                : fragments.blended(first, sample);
            color = layers.over(color);
        }
        sum += color;
        if (WRITES_DEPTH && sample == 0)
            arguments.depths[pixelIndex(pixel)] = depth;
    }
    result[texelOf(pixel)] = sum / SAMPLES;
}
