// A counting sort of a table's places by their vertices, which makes `Fans`. Its steps run in order.
import deltaview;

static const uint COUNT = 0, SUM = 1, SCAN = 2, FILL = 3, ORDER = 4;
static const uint BLOCK = 64;
// One thread orders each fan. A longer one stays as it arrived, which barely changes a sum of so many.
static const uint LONGEST_ORDERED = 16384;

struct Arguments
{
    Ref<uint> fans;
    Ref<uint> elements;
    uint vertices;
    uint step, threads;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

// A vertex's count of places; then where its fan begins; and once that is filled, where it ends.
// SPIRV-Cross cannot translate an atomic through `Ref.address`, whose pointer is made from a number.
uint* atomicAt(Ref<uint> words, uint i) { return frame.heap + (int64_t(words.word) + i); }

uint* cursor(uint vertex) { return atomicAt(arguments.fans, 2 * vertex + 1); }

// Until the places arrive, their memory holds the sums of blocks of counts, and then of blocks of those.
Ref<uint> blockSums() { return Ref<uint>(arguments.fans.word + 2 * arguments.vertices); }
Ref<uint> outerSums() { return Ref<uint>(blockSums().word + (arguments.vertices + BLOCK - 1) / BLOCK); }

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
    if (thread >= arguments.threads)
        return;
    Ref<uint> fans = arguments.fans;
    uint first = thread * BLOCK, stop = min(first + BLOCK, arguments.vertices);
    if (arguments.step == COUNT || arguments.step == FILL)
    {
        InterlockedAdd(*cursor(arguments.elements[thread]), 1, at);
        if (arguments.step == FILL)
            fans[at] = thread;
    }
    else if (arguments.step == SUM)
    {
        uint total = sum(fans, 2 * first, 2 * stop);
        blockSums()[thread] = total;
        InterlockedAdd(*atomicAt(outerSums(), thread / BLOCK), total);
    }
    else if (arguments.step == SCAN)
    {
        at = 2 * arguments.vertices + sum(outerSums(), 0, thread / BLOCK)
            + sum(blockSums(), thread - thread % BLOCK, thread);
        for (uint vertex = first; vertex < stop; vertex++)
        {
            uint count = *cursor(vertex);
            fans[2 * vertex] = at;
            *cursor(vertex) = at;
            at += count;
        }
    }
    else if (fans[2 * thread + 1] - fans[2 * thread] <= LONGEST_ORDERED)
        shellSort(Ref<uint>(fans.word + fans[2 * thread]), fans[2 * thread + 1] - fans[2 * thread]);
}
