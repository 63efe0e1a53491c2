// The box around all that a batch draws, or around each item, relative to a point, by atomics on ordered bits.
import deltaview;
import stages.item;

struct Arguments
{
    uint* box; // the greatest of -x, -y, -z, x, y and z; starts out zero
    uint boxes; // how many words apart those six are: 1, or else each row has its own
    Batch batch;
    uint arity;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool EXACT = false; // or else from the clusters' boxes, where there are any

void include(uint row, uint i, float value)
{
    uint ordered = value < 0 ? ~asuint(value) : asuint(value) | 0x80000000;
    uint at = i * arguments.boxes + (arguments.boxes > 1 ? row : 0);
    if (ordered > arguments.box[at])
        InterlockedMax(arguments.box[at], ordered);
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint cluster = threadNumber(id);
    if (cluster >= arguments.batch.clusters)
        return;
    uint row = arguments.batch.rowOf(cluster);
    Item item = load<Item>(arguments.batch.itemAt(row));
    uint first = (cluster - item.firstCluster) * CLUSTER, end = min(first + CLUSTER, item.drawn * item.copies);
    Box box = Box.empty();
    if (!EXACT && boundsLayout != 0 && first < end)
    {
        Box own = item.bounds[first / CLUSTER];
        Placement placement = item.placement(0);
        float3 centre = placement.apply((own.least + own.greatest) / 2);
        float3 reach = mul(abs(placement.linear), (own.greatest - own.least) / 2);
        box = own.isEmpty ? box : Box(centre - reach, centre + reach);
        end = first;
    }
    for (uint nth = first; nth < end; nth++)
    {
        Placement placement = item.placement(nth / item.drawn);
        uint element = item.element(nth % item.drawn);
        for (uint k = 0; k < arguments.arity; k++)
        {
            float3 point = placement.apply(item.position[elementsLayout != 0 ? item.elements[element * arguments.arity + k] : element]);
            if (isFinite(point))
                box = Box(min(box.least, point), max(box.greatest, point));
        }
    }
    if (box.isEmpty)
        return;
    [ForceUnroll] for (int i = 0; i < 3; i++)
    {
        include(row, i, -box.least[i]);
        include(row, 3 + i, box.greatest[i]);
    }
}
