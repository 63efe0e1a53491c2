// Fills the opacity micromaps of a batch's copies, by running its shader at a random point of each cell.
#include "stages/spot.slang"
import deltaview.masks;
import deltaview.sampling;

struct Arguments
{
    Copies copies;
    Ref<Micromap> micromaps; // one for each copy. Their cells lie in a row.
    uint words;              // of all their cells
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool IS_TRANSLUCENT = false;

uint cellAt(Copy copy, Micromap map, uint cell)
{
    uint triangle = cell / (map.side * map.side);
    if (triangle >= load<Item>(copy.item).count)
        return HOLE;
    Random random = Random(uint2(cell, copy.instance), frame.sampleIndex);
    Gradient<float2> weights = { map.pointIn(cell, random.pair()), float2(FOOTPRINT, 0), float2(0, FOOTPRINT) };
    Spot spot = { copy.item, copy.instance, triangle, weights, SIDE <= FRONT_SIDE, float2(0), { 0 } };
    Surface surface = spot.surface();
    float alpha = spot.shaded(surface).a;
    alpha = isFinite(alpha) ? saturate(alpha) : 1;
    return EmulatedQuad.isDiscarded || surface.isMaskedOut(alpha) ? HOLE : Micromap.encoded(IS_TRANSLUCENT ? alpha : 1);
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    if (threadNumber(id) >= arguments.words)
        return;
    uint word = arguments.micromaps[0].cells.word + threadNumber(id), bytes = 0;
    uint nth = search(Ref<uint>(arguments.micromaps.word), arguments.copies.count, sizeof(Micromap) / 4, word);
    Micromap map = arguments.micromaps[nth];
    for (uint i = 0; i < 4; i++)
        bytes |= cellAt(arguments.copies.list[nth], map, 4 * (word - map.cells.word) + i) << 8 * i;
    map.cells[word - map.cells.word] = bytes;
}
