// A counting sort of tables' places by their vertices, which makes their `Fans`. Its steps run in order.
import deltaview;

static const uint CLEAR = 0, COUNT = 1, SUM = 2, SCAN = 3, FILL = 4, ORDER = 5;
static const uint BLOCK = 64; // the vertices that one thread adds up
static const uint RUN = 8; // the places that one thread counts and files
// One thread orders each fan. A longer one stays as it arrived, which barely changes a sum of so many.
static const uint LONGEST_ORDERED = 16384;

// SPIRV-Cross cannot translate an atomic through `Ref.address`, whose pointer is made from a number.
uint* atomicAt(Ref<uint> words, uint i) { return frame.heap + (int64_t(words.word) + i); }

// One step for one table.
struct Job
{
    uint firstThread, step;
    Ref<uint> fans;
    Ref<uint> elements;
    uint vertices, places;

    // A vertex's count of places; then where its fan begins; and once that is filled, where it ends.
    uint* cursor(uint vertex) { return atomicAt(fans, 2 * vertex + 1); }

    // Until the places arrive, their memory holds the sums of blocks of counts, and then of blocks of those.
    Ref<uint> blockSums() { return Ref<uint>(fans.word + 2 * vertices); }
    Ref<uint> outerSums() { return Ref<uint>(blockSums().word + (vertices + BLOCK - 1) / BLOCK); }
}

struct Arguments
{
    Ref<uint> jobs;
    uint jobCount, jobWords, threadCount;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

uint sum(Ref<uint> numbers, uint first, uint stop)
{
    uint total = 0;
    for (uint i = first; i < stop; i++)
        total += numbers[i];
    return total;
}

void shellSort(Ref<uint> numbers, uint count)
{
    for (uint gap = count / 3 | 1; gap > 0; gap = gap == 1 ? 0 : gap / 3 | 1)
        for (uint i = gap; i < count; i++)
            for (uint at = i; at >= gap && numbers[at - gap] > numbers[at]; at -= gap)
            {
                uint moved = numbers[at];
                numbers[at] = numbers[at - gap];
                numbers[at - gap] = moved;
            }
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id), at;
    if (thread >= arguments.threadCount)
        return;
    Job job = Ref<Job>(arguments.jobs.word)[search(arguments.jobs, arguments.jobCount, arguments.jobWords, thread)];
    thread -= job.firstThread;
    Ref<uint> fans = job.fans;
    uint first = thread * BLOCK, stop = min(first + BLOCK, job.vertices);
    if (job.step == CLEAR)
    {
        fans[2 * thread] = 0;
        fans[2 * thread + 1] = 0;
        if (thread % (BLOCK * BLOCK) == 0)
            job.outerSums()[thread / (BLOCK * BLOCK)] = 0;
    }
    else if (job.step == COUNT || job.step == FILL)
    {
        for (uint place = thread * RUN; place < min((thread + 1) * RUN, job.places); place++)
        {
            InterlockedAdd(*job.cursor(job.elements[place]), 1, at);
            if (job.step == FILL)
                fans[at] = place;
        }
    }
    else if (job.step == SUM)
    {
        uint total = sum(fans, 2 * first, 2 * stop);
        job.blockSums()[thread] = total;
        InterlockedAdd(*atomicAt(job.outerSums(), thread / BLOCK), total);
    }
    else if (job.step == SCAN)
    {
        at = 2 * job.vertices + sum(job.outerSums(), 0, thread / BLOCK)
            + sum(job.blockSums(), thread - thread % BLOCK, thread);
        for (uint vertex = first; vertex < stop; vertex++)
        {
            uint count = *job.cursor(vertex);
            fans[2 * vertex] = at;
            *job.cursor(vertex) = at;
            at += count;
        }
    }
    else if (fans[2 * thread + 1] - fans[2 * thread] <= LONGEST_ORDERED)
        shellSort(Ref<uint>(fans.word + fans[2 * thread]), fans[2 * thread + 1] - fans[2 * thread]);
}
