// Makes translucent segments blend once where they meet at a vertex, however many they are.
//
// A thread for each fragment of a line takes from it the samples that a nearer one has, of the same item and with
// an end in common. It finds those in a hash table, so a pile of lines that do not meet costs no more than its size.
// The entry points run in their order here, while the pool holds only lines.
import deltaview;
import stages.fragments;
import stages.work;

struct Arguments
{
    Fragments fragments;
    Segment* segments; // one for each node, as are the next two
    uint* buckets;     // each is a link: twice a node's number from 1, plus which of its ends that is; or 0
    uint2* next;       // a link for each end
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

uint nodes() { return arguments.fragments.counters.segments.count; }
uint* bucket(uint list, uint end) { return arguments.buckets + (list + end * 0x9e3779b1) % nodes(); }

[shader("compute")] [numthreads(1, 1, 1)]
void count()
{
    Fragments fragments = arguments.fragments;
    reserve(&fragments.counters.segments, min(fragments.counters.fragments, fragments.capacity));
}

[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void empty(uint3 id: SV_DispatchThreadID)
{
    if (workThread(id) < nodes())
        arguments.buckets[workThread(id)] = 0;
}

[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void insert(uint3 id: SV_DispatchThreadID)
{
    uint node = workThread(id), first, second;
    if (node >= nodes())
        return;
    Segment own = arguments.segments[node];
    InterlockedExchange(*bucket(own.list, own.ends.x), 2 * node + 2, first);
    InterlockedExchange(*bucket(own.list, own.ends.y), 2 * node + 3, second);
    arguments.next[node] = uint2(first, second);
}

// Of two nodes, in an order that does not depend on races. A section's segment is drawn by both of its cells.
bool outranks(uint a, uint2 endsOfA, uint b, uint2 endsOfB)
{
    FragmentNode p = arguments.fragments.pool[a], q = arguments.fragments.pool[b];
    return p.order != q.order ? false
         : p.depth != q.depth ? p.depth > q.depth
         : endsOfA.x != endsOfB.x ? endsOfA.x > endsOfB.x
         : endsOfA.y != endsOfB.y ? endsOfA.y > endsOfB.y
         : p.color.x != q.color.x ? p.color.x > q.color.x
         : p.color.y != q.color.y ? p.color.y > q.color.y : a > b;
}

[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void join(uint3 id: SV_DispatchThreadID)
{
    uint node = workThread(id);
    if (node >= nodes())
        return;
    Segment own = arguments.segments[node];
    uint kept = own.samples;
    [ForceUnroll] for (uint end = 0; end < 2; end++)
        for (uint link = *bucket(own.list, own.ends[end]); link != 0 && kept != 0;)
        {
            uint at = link / 2 - 1;
            Segment other = arguments.segments[at];
            bool meets = at != node && other.list == own.list && any(other.ends == own.ends[end]);
            if (meets && outranks(at, other.ends, node, own.ends))
                kept &= ~other.samples;
            link = link % 2 == 0 ? arguments.next[at].x : arguments.next[at].y;
        }
    if (kept != own.samples)
        arguments.fragments.pool[node].coverage &= kept | ~0xffu;
}
