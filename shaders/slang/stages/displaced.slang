// The leaves of the trees of a batch whose shader has `displace`. Each copy of each item has its own tree.
#include "stages/surface.slang"
import deltaview.bvh;
import stages.copies;

struct Arguments
{
    Copies copies;
    uint rows; // of all their leaves
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (threadNumber(id) >= arguments.rows)
        return;
    uint row, nth = arguments.copies.owner(0, Leaf.WORDS, threadNumber(id), row);
    Copy copy = arguments.copies.list[nth];
    DisplacedTree tree = arguments.copies.displacedTree(nth);
    Item item = load<Item>(copy.item);
    Placement placement = item.placement(copy.instance);
    float3x3 inverse = inverted(placement.linear);
    for (uint k = 0; k < 3 * FAN; k++)
    {
        uint lane = k / 3, corner = k % 3, place = min(FAN * row + lane, item.count - 1);
        uint triangle = arguments.copies.order(copy.item)[place];
        Element e = item.atPlace(3 * triangle + corner);
        e.instance = copy.instance;
        Vertex vertex = fetchVertex(copy.item, e, placement);
        tree.setCorner(FAN * row + lane, corner, vertex.local + mul(inverse, displacement(copy.item, vertex, 0)));
        tree.places[triangle] = place;
    }
}
