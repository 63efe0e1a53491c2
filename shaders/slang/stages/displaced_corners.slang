// Where a shader's `displace` puts the corners of some triangles, segments or points of one item, for picks.
#include "stages/surface.slang"

struct Corner
{
    uint vertex;
    float3 relative;
}

struct Arguments
{
    uint* elements;
    Corner* corners; // `width` for each element
    uint count, width, item, instance;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint width = arguments.width, nth = threadNumber(id) / width, corner = threadNumber(id) % width;
    if (nth >= arguments.count)
        return;
    Item item = load<Item>(arguments.item);
    uint element = arguments.elements[nth], place = width * element + corner;
    Element e = IS_WIDE ? Element(element, width == 2 ? item.elements[place] : element, 0, 0, 0) : item.atPlace(place);
    e.instance = arguments.instance;
    Vertex vertex = fetchVertex(arguments.item, e, item.placement(e.instance));
    vertex.relative += displacement(arguments.item, vertex, IS_WIDE ? corner : 0);
    arguments.corners[threadNumber(id)] = { e.vertex, vertex.relative };
}
