// Stores the nearest depth that either rasteriser drew in one cell of the shadow atlas.
import deltaview;
import stages.tiles;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
    uint2 corner;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[vk::binding(26)] RWTexture2D<float> atlas;

[shader("compute")] [numthreads(32, 4, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint2 texel = arguments.tiles.pixelAt(id.xy);
    if (all(texel < frame.size))
        atlas[arguments.corner + texel] = arguments.opaque.depth(texel, 0);
}
