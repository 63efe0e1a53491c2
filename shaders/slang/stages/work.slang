// A count of work that one kernel finds and the next one does, with the indirect dispatch that covers it.
static const uint WORK_IN_ROW = 2048, WORK_GROUP = 128;

struct Work
{
    uint groups[3];
    uint count;
}

// Adds `count` pieces of work, each for `threads` threads. Returns the number of the first.
uint reserve(Work* work, uint count, uint threads = 1)
{
    uint first;
    InterlockedAdd(work.count, count, first);
    uint rows = (first + count + WORK_IN_ROW - 1) / WORK_IN_ROW;
    if (rows * WORK_IN_ROW >= first + WORK_IN_ROW) // it begins a row
    {
        work.groups[0] = WORK_IN_ROW * threads / WORK_GROUP;
        work.groups[2] = 1;
        InterlockedMax(work.groups[1], min(rows, 65535));
    }
    return first;
}

uint workThread(uint3 id, uint threads = 1) { return id.y * WORK_IN_ROW * threads + id.x; }
