// Builds the hierarchical Z buffer of what is opaque so far. A thread takes one column of one tile.
import deltaview;
import stages.tiles;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
    DepthPyramid pyramid;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint2 top = arguments.tiles.pixelAt(id.xy * uint2(1, TILE));
    if (any(top >= frame.size))
        return;
    float farthest = 1;
    for (uint2 pixel = top; farthest > 0 && pixel.y < min(top.y + TILE, frame.size.y); pixel.y++)
        for (uint sample = 0; sample < SAMPLES; sample++)
            farthest = min(farthest, arguments.opaque.depth(pixel, sample));
    arguments.pyramid.include(top / TILE, abs(farthest));
}
