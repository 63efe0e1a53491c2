// Copies the pixels of some tiles from one buffer to another, or zeroes them.
import deltaview;
import stages.tiles;

struct Arguments
{
    Tiles tiles;
    uint* source; // null for zeros
    uint* target;
    uint words; // in a pixel
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(32, 4, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint2 pixel = arguments.tiles.pixelAt(id.xy);
    if (any(pixel >= frame.size))
        return;
    // The threads of a tile's row take turns at its words, so that each step touches adjacent ones.
    uint lane = pixel.x % TILE, lanes = min(TILE, frame.size.x - (pixel.x - lane));
    uint at = (pixelIndex(pixel) - lane) * arguments.words + lane, left = arguments.words;
    do
    {
        arguments.target[at] = uint64_t(arguments.source) != 0 ? arguments.source[at] : 0;
        at += lanes;
    } while (--left != 0);
}
