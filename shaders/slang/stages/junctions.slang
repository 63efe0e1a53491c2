// Makes translucent segments blend once where they meet at a vertex, however many they are.
//
// A thread for each fragment of a line takes from it the samples that a nearer one has, of the same item and with
// an end in common. It finds those in a hash table, so a pile of lines that do not meet costs no more than its size.
import deltaview;
import stages.fragments;
import stages.work;

struct Arguments
{
    Fragments fragments;
    Junctions junctions;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

// An order that does not depend on races. A section's segment is drawn by both of its cells.
bool outranks(Segment a, Segment b)
{
    Node p = arguments.fragments.pool[a.node], q = arguments.fragments.pool[b.node];
    return p.order != q.order ? false
         : p.depth != q.depth ? p.depth > q.depth
         : a.ends.x != b.ends.x ? a.ends.x > b.ends.x
         : a.ends.y != b.ends.y ? a.ends.y > b.ends.y
         : p.color.x != q.color.x ? p.color.x > q.color.x
         : p.color.y != q.color.y ? p.color.y > q.color.y : a.node > b.node;
}

[shader("compute")] [numthreads(WORK_GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    Fragments fragments = arguments.fragments;
    if (workThread(id) >= fragments.counters.segments.count)
        return;
    Segment own = arguments.junctions.segments[workThread(id)];
    uint kept = own.samples;
    [ForceUnroll] for (uint end = 0; end < 2; end++)
        for (uint link = *arguments.junctions.bucket(fragments, own.list, own.ends[end]); link != 0 && kept != 0;)
        {
            Segment other = arguments.junctions.segments[link / 2 - 1];
            if (other.list == own.list && any(other.ends == own.ends[end]) && outranks(other, own))
                kept &= ~other.samples;
            link = link % 2 == 0 ? other.next.x : other.next.y;
        }
    fragments.pool[own.node].coverage &= kept | ~0xffu;
}
