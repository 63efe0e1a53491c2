// Writes some of what a channel drew at each pixel's centre, tightly packed.
import deltaview;
import stages.tiles;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
    uint* target; // or null, for the frame's readback
    uint firstWord;
    uint first, width; // which of the channel's four numbers
    uint withDepth; // whether the distance along the view axis follows them; only for the identity
    uint empty;     // each number, where nothing is drawn
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[vk::binding(20)] Texture2DArray<uint4> rasterChannel;

[shader("compute")] [numthreads(32, 4, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint2 pixel = arguments.tiles.pixelAt(id.xy);
    if (any(pixel >= frame.size))
        return;
    Origin origin;
    float depth = arguments.opaque.depth(pixel, 0, origin);
    uint4 value = arguments.empty;
    if (HAS_VISIBILITY && origin == Origin.Compute)
        value = *arguments.opaque.channelAt(pixel);
    else if (HAS_RASTER && depth > 0)
        value = LOAD_SAMPLE(rasterChannel, pixel, 0);

    float lift = asfloat(value.w & ~0xffu); // as in `Surface.channel`, if this is the identity
    value.w &= arguments.withDepth != 0 ? 0xff : ~0u;

    uint* words = uint64_t(arguments.target) != 0 ? arguments.target : frame.readback;
    words = words + arguments.firstWord + resultIndex(pixel) * (arguments.width + arguments.withDepth);
    [ForceUnroll] for (int i = 0; i < 4; i++)
        if (i - arguments.first < arguments.width)
            words[i - arguments.first] = value[i];
    if (arguments.withDepth != 0)
        words[arguments.width] = depth > 0 ? asuint(dot(unproject(pixel + 0.5, depth), frame.forward) + lift)
                                           : 0x7f800000;
}
