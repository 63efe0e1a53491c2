// The boxes around listed items, each about its object's own zero.
import deltaview;
import stages.boxes;
import stages.item;

struct Job { uint firstThread, item, box; }

struct Arguments
{
    uint* box; // as `grow` takes it
    Job* jobs;
    uint jobCount;
    uint boxes;
    uint arity;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool EXACT = false; // or else from the clusters' boxes, where there are any

bool hasOneTerm(float3 row) { return int(row.x != 0) + int(row.y != 0) + int(row.z != 0) <= 1; }

// Whether an aligned box stays aligned, and so as tight as it was.
bool keepsAxes(float3x3 m) { return hasOneTerm(m[0]) && hasOneTerm(m[1]) && hasOneTerm(m[2]); }

// A thread takes one cluster of one of the listed items.
[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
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
