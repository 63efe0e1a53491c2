// Runs one rule's kernel over rows of many geometries. The includer defines NEEDS(X), NEED_COUNT and LANES.
import deltaview;
import glue;

// Followed in the heap by a word and a row count for each need.
struct Job
{
    uint firstThread;
    Ref<uint> rows; // the rows to derive; all, if this is null
    uint result;
}

struct Arguments
{
    Ref<uint> jobs;
    uint jobCount, jobWords, threadCount;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const uint RESULT = 0;
#define DECLARE(i, field) [SpecializationConstant] const uint NEED_##i = 0;
NEEDS(DECLARE)
// A result for each corner has the tables of `Faces` after its needs.
[SpecializationConstant] const uint FACES_0 = 0;
[SpecializationConstant] const uint FACES_2 = 0;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id) / LANES;
    if (thread >= arguments.threadCount)
        return;
    uint at = arguments.jobs.word
        + search(arguments.jobs, arguments.jobCount, arguments.jobWords, thread) * arguments.jobWords;
    Job job = load<Job>(at);
    Ref<uint2> needs = Ref<uint2>(at + sizeof(Job) / 4);

    UserSources s = {};
#define BIND(i, field) s.field.bind(needs[i].x, needs[i].y, NEED_##i);
    NEEDS(BIND)

    Layout layout = Layout(RESULT);
    uint row = job.rows.word != 0 ? job.rows[thread - job.firstThread] : thread - job.firstThread;
    Element e = Element(row, row, row, row, row);
    if (FACES_0 != 0)
    {
        Faces faces = {};
        faces.index.bind(needs[NEED_COUNT].x, needs[NEED_COUNT].y, FACES_0);
        faces.corner.bind(needs[NEED_COUNT + 2].x, needs[NEED_COUNT + 2].y, FACES_2);
        e = faces.atCorner(row);
    }
    userDerive(s, e, job.result + row * layout.width, layout);
}
