// The box around all that a batch draws, or around each item, relative to a point.
import deltaview;
import stages.boxes;
import stages.item;

struct Arguments
{
    uint* box; // as `grow` takes it
    uint boxes; // 1, or else each row has its own
    Batch batch;
    uint arity;
    float3 high, low; // the point, split as an object's translation is
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool EXACT = false; // or else from the clusters' boxes, where there are any

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint cluster = threadNumber(id);
    if (cluster >= arguments.batch.clusters)
        return;
    uint row = arguments.batch.rowOf(cluster);
    Item item = load<Item>(arguments.batch.itemAt(row));
    if (cluster - item.firstCluster >= item.clusters)
        return;
    float3 translation = frame.objects[item.object].from(arguments.high, arguments.low);
    Box box = Span(item, cluster - item.firstCluster).worldBox(item, translation, arguments.arity, EXACT);
    grow(arguments.box + (arguments.boxes > 1 ? row : 0), arguments.boxes, box);
}
