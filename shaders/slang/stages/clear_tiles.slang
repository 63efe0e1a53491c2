// Zeroes the pixels of some tiles in a buffer.
import deltaview;
import stages.tiles;

struct Arguments
{
    Tiles tiles;
    uint* memory;
    uint words; // in a pixel
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(32, 4, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    copyPixel(arguments.tiles.pixelAt(id.xy), nullptr, arguments.memory, arguments.words);
}
