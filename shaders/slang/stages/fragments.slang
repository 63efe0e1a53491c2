// The A-buffer: a list of translucent fragments for each pixel of a band of rows, from one pool.
//
// One thread blends a short list, by walking it once for every `BATCH` layers. That is quadratic, so lists longer
// than `DEEP` are sorted by deep.slang instead, with a thread for each fragment.
import deltaview;
import stages.samples;
import stages.work;

static const uint DEEP = 64;
static const int BATCH = 8; // how many fragments are sorted in registers

struct FragmentNode
{
    uint2 color;  // straight alpha
    float2 slope; // of depth, so that surfaces that cross are in the right order at each sample
    float depth;  // at the pixel's centre
    uint coverage; // a byte of samples, then one for each part of `transmittedTint`
    uint order; // settles ties, since the order of a list is that of a race
    uint next;  // from 1; 0 ends the list

    bool covers(uint sample) { return (coverage >> sample & 1) != 0; }
    uint depthAt(uint sample) { return asuint(max(depth + dot(slope, sampleOffset(sample)), 0)) & 0x7fffffff; }
}

// Square roots keep dark tints precise.
uint packTint(float3 tint)
{
    uint3 bytes = uint3(round(255 * sqrt(saturate(tint))));
    return bytes.r << 8 | bytes.g << 16 | bytes.b << 24;
}

float3 unpackTint(uint coverage)
{
    float3 root = (coverage >> uint3(8, 16, 24) & 255) / 255.0;
    return root * root;
}

// Some fragments, blended from the front.
struct Layers
{
    float3 sum, passing;

    static Layers none() { return { float3(0), float3(1) }; }

    property bool isOpaque { get { return largest(passing) <= 1.0 / 16384; } }

    [mutating] void addBehind(Layers others)
    {
        sum += passing * others.sum;
        passing *= others.passing;
        passing = TINTS ? passing : passing.rrr; // so that one number is kept
    }

    [mutating] void addBehind(FragmentNode node)
    {
        float4 color = unpackColor(node.color);
        addBehind(Layers(color.a * color.rgb, 1 - color.a * (TINTS ? 1 - unpackTint(node.coverage) : 1)));
    }

    // Premultiplied. Where the picture is transparent, a tint is shown as it would be in front of white.
    float4 over(float4 under)
    {
        float grey = -largest(-passing);
        return float4(sum + passing * under.rgb + (passing - grey) * (1 - under.a), 1 - grey * (1 - under.a));
    }
}

struct Counters
{
    uint fragments; // also those past the pool's end
    uint longest;   // of the deep lists
    uint unused[2];
    Work sorted;    // the entries of all deep lists
    Work segments;  // the fragments of lines
}

struct Fragments
{
    Counters* counters;
    uint* heads;
    FragmentNode* pool;
    uint* owners; // for each node, its list's number; null unless deep lists are sorted
    uint capacity;
    uint firstRow;

    uint listOf(uint2 pixel) { return ((pixel.y - firstRow) * viewsAtOnce() + viewIndex()) * frame.size.x + pixel.x; }
    uint* head(uint2 pixel) { return heads + listOf(pixel); }

    // Returns its node, which is past the pool's end if that is full.
    uint add(uint2 pixel, float depth, float2 slope, float4 color, uint coverage, uint order)
    {
        uint index, next;
        InterlockedAdd(counters.fragments, 1, index);
        if (index >= capacity)
            return index;
        InterlockedExchange(*head(pixel), index + 1, next);
        pool[index] = FragmentNode(packColor(color), slope, depth, coverage, order, next);
        if (uint64_t(owners) != 0)
            owners[index] = listOf(pixel);
        return index;
    }

    // Whether the fragment `a`, a depth and a node, is in front of `b`.
    bool inFront(uint2 a, uint2 b)
    {
        if (a.x != b.x || a.y == 0 || b.y == 0)
            return a.x != b.x ? a.x > b.x : a.y != 0;
        FragmentNode p = pool[a.y - 1], q = pool[b.y - 1];
        return p.order != q.order ? p.order > q.order
             : p.color.x != q.color.x ? p.color.x > q.color.x
             : p.color.y != q.color.y ? p.color.y > q.color.y
             : p.coverage != q.coverage ? p.coverage > q.coverage : a.y > b.y;
    }

    bool isDeep(uint first)
    {
        uint count = 0;
        for (uint at = first; at != 0 && count <= DEEP; at = pool[at - 1].next)
            count++;
        return count > DEEP;
    }

    // The fragments on one sample of a list that is not deep, until nothing shows through.
    Layers blended(uint first, uint sample)
    {
        Layers layers = Layers.none();
        uint2 last = uint2(0xffffffff, 0);
        for (bool more = first != 0; more;)
        {
            uint2 nearest[BATCH];
            [ForceUnroll] for (int i = 0; i < BATCH; i++)
                nearest[i] = 0;
            for (uint at = first; at != 0;)
            {
                FragmentNode node = pool[at - 1];
                uint2 key = uint2(node.depthAt(sample), at);
                at = node.next;
                if (!node.covers(sample) || !inFront(last, key) || !inFront(key, nearest[BATCH - 1]))
                    continue;
                [ForceUnroll] for (int i = 0; i < BATCH; i++)
                {
                    uint2 held = nearest[i];
                    bool before = inFront(key, held);
                    nearest[i] = before ? key : held;
                    key = before ? held : key;
                }
            }
            [ForceUnroll] for (int i = 0; i < BATCH; i++)
                if (nearest[i].y != 0)
                    layers.addBehind(pool[nearest[i].y - 1]);
            last = nearest[BATCH - 1];
            more = last.y != 0 && !layers.isOpaque;
        }
        return layers;
    }
}

// What junctions.slang needs of a node that is a fragment of a line.
struct Segment
{
    uint2 ends; // numbers for its vertices
    uint list, samples;
}

struct SortEntry
{
    uint2 key; // as `inFront` takes it
    uint list;
}

// Where a deep list's entries are. If any fragment is sloped, each sample has its own order, and its own copy.
struct DeepList
{
    uint count, isSloped, first;

    property uint copies { get { return isSloped != 0 ? SAMPLES : 1; } }
    property uint chunks { get { return count / DEEP; } } // the last one takes the remainder too
}

struct DeepLists
{
    DeepList* lists; // null unless they are sorted
    SortEntry* entries;
    SortEntry* spare; // what a merge writes; in the end, each chunk's `Layers` for each sample, in place of its entries
    uint capacity;
    uint longest; // that the recorded merges can sort

    bool fit(Counters* counters) { return counters.sorted.count <= capacity && counters.longest <= longest; }

    Layers* chunk(DeepList list, uint nth, uint sample)
    {
        uint first = list.first + (list.isSloped != 0 ? sample * list.count : 0) + nth * DEEP;
        return pointerAt<Layers>((uint*)spare, sizeof(SortEntry) / 4 * first) + sample;
    }

    Layers blended(uint number, uint sample)
    {
        DeepList list = lists[number];
        Layers layers = Layers.none();
        for (uint nth = 0; nth < list.chunks && !layers.isOpaque; nth++)
            layers.addBehind(*chunk(list, nth, sample));
        return layers;
    }
}
