// The box around all that a batch draws, or around each item, relative to a point.
import deltaview;
import stages.boxes;
import stages.item;

struct Job { uint firstThread, item, box; }

struct Arguments
{
    uint* box; // as `grow` takes it
    Job* jobs; // for `listed`
    uint jobCount;
    uint boxes; // for `main`: 1, or else each row has its own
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

bool hasOneTerm(float3 row) { return int(row.x != 0) + int(row.y != 0) + int(row.z != 0) <= 1; }

// Whether an aligned box stays aligned, and so as tight as it was.
bool keepsAxes(float3x3 m) { return hasOneTerm(m[0]) && hasOneTerm(m[1]) && hasOneTerm(m[2]); }

// About each object's own zero. A thread takes one cluster of one of the listed items.
[shader("compute")] [numthreads(GROUP, 1, 1)]
void listed(uint3 id: SV_DispatchThreadID)
{
    uint at = 0;
    for (uint count = arguments.jobCount; count > 1; count -= count / 2)
        at += arguments.jobs[at + count / 2].firstThread <= threadNumber(id) ? count / 2 : 0;
    Job job = arguments.jobs[at];
    Item item = load<Item>(job.item);
    uint cluster = threadNumber(id) - job.firstThread;
    if (cluster >= item.clusters)
        return;
    Placement placement = item.placement(0, float3(0));
    Box box;
    if (boundsLayout != 0 && instancePositionLayout == 0 && keepsAxes(placement.linear))
    {
        box = item.bounds[cluster];
        float3 a = placement.apply(box.least), b = placement.apply(box.greatest);
        box = box.isEmpty ? box : Box(min(a, b), max(a, b));
    }
    else
        box = Span(item, cluster).worldBox(item, float3(0), arguments.arity, EXACT);
    grow(arguments.box + job.box, arguments.boxes, box);
}
