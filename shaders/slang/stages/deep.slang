// Sorts and blends the A-buffer's deep lists. No thread loops over a whole list, so a pile of any depth is safe.
//
// The entry points run in their order here, with `merge` once for each doubling of the sorted runs.
import deltaview;
import stages.fragments;
import stages.samples;
import stages.work;

struct Arguments
{
    Fragments fragments;
    DeepLists deep;
    uint* ranks; // each node's place in its list
    uint run; // how many entries in a row are sorted
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

bool isNode(uint index) { return index < min(arguments.fragments.counters.fragments, arguments.fragments.capacity); }

bool isEntry(uint index)
{
    return arguments.deep.fit(arguments.fragments.counters) && index < arguments.fragments.counters.sorted.count;
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void count(uint3 id: SV_DispatchThreadID)
{
    uint index = threadNumber(id), rank;
    if (!isNode(index))
        return;
    DeepList* list = arguments.deep.lists + arguments.fragments.owners[index];
    InterlockedAdd(list.count, 1, rank);
    arguments.ranks[index] = rank;
    if (any(arguments.fragments.pool[index].slope != 0))
        list.isSloped = 1;
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void allocate(uint3 id: SV_DispatchThreadID)
{
    uint index = threadNumber(id);
    if (!isNode(index) || arguments.ranks[index] != DEEP)
        return;
    DeepList* at = arguments.deep.lists + arguments.fragments.owners[index];
    DeepList list = *at;
    at.first = reserve(&arguments.fragments.counters.sorted, list.count * list.copies);
    InterlockedMax(arguments.fragments.counters.longest, list.count);
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void gather(uint3 id: SV_DispatchThreadID)
{
    uint index = threadNumber(id);
    if (!isNode(index) || !arguments.deep.fit(arguments.fragments.counters))
        return;
    uint number = arguments.fragments.owners[index];
    DeepList list = arguments.deep.lists[number];
    for (uint copy = 0; list.count > DEEP && copy < list.copies; copy++)
    {
        uint2 key = uint2(arguments.fragments.pool[index].depthAt(copy), index + 1);
        arguments.deep.entries[list.first + copy * list.count + arguments.ranks[index]] = SortEntry(key, number);
    }
}

// Each entry finds, by bisection, how many of the neighbouring run go before it.
[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void merge(uint3 id: SV_DispatchThreadID)
{
    uint index = workThread(id), run = arguments.run;
    if (!isEntry(index))
        return;
    uint2 key = arguments.deep.entries[index].key;
    uint number = arguments.deep.entries[index].list;
    DeepList list = arguments.deep.lists[number];
    uint place = (index - list.first) % list.count, other = (place & ~(run - 1)) ^ run, before = 0;
    SortEntry* others = arguments.deep.entries + (index - place + other);
    for (uint end = min(run, list.count - min(other, list.count)); before < end;)
    {
        uint middle = (before + end) / 2;
        if (arguments.fragments.inFront(others[middle].key, key))
            before = middle + 1;
        else
            end = middle;
    }
    arguments.deep.spare[index - (place & run) + before] = SortEntry(key, number);
}

// The first threads of each chunk blend it, one for each sample.
[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void blend(uint3 id: SV_DispatchThreadID)
{
    uint index = workThread(id);
    if (!isEntry(index))
        return;
    DeepList list = arguments.deep.lists[arguments.deep.entries[index].list];
    uint place = (index - list.first) % list.count, nth = place / DEEP, lane = place % DEEP;
    if (nth >= list.chunks || lane >= SAMPLES / list.copies)
        return;
    uint sample = (index - list.first) / list.count + lane;
    uint length = nth + 1 < list.chunks ? DEEP : list.count - nth * DEEP;
    Layers layers = Layers.none();
    for (uint i = 0; i < length; i++)
    {
        FragmentNode node = arguments.fragments.pool[arguments.deep.entries[index - lane + i].key.y - 1];
        if (node.covers(sample))
            layers.addBehind(node);
    }
    *arguments.deep.chunk(list, nth, sample) = layers;
}
