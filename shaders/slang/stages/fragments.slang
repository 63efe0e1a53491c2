// The A-buffer: a list of translucent fragments for each pixel of a band of rows, from one pool.
import deltaview;
import stages.samples;

struct Node
{
    uint2 color;  // straight alpha
    float2 slope; // of depth, so that surfaces that cross are in the right order at each sample
    float depth;  // at the pixel's centre
    uint coverage; // a byte of samples, then one for each part of `transmittedTint`
    uint order; // settles ties, since the order of a list is that of a race
    uint next;  // from 1; 0 ends the list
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

// The nearest fragments are sorted this many at a time, in registers.
static const int RUN = 8;

struct Fragments
{
    uint* heads; // after four words, the first of which counts the fragments, also past the pool's end
    Node* pool;
    uint capacity;
    uint firstRow;

    uint* head(uint2 pixel) { return heads + 4 + ((pixel.y - firstRow) * viewsAtOnce() + viewIndex()) * frame.size.x + pixel.x; }

    void add(uint2 pixel, float depth, float2 slope, float4 color, uint coverage, uint order)
    {
        uint index, next;
        InterlockedAdd(heads[0], 1, index);
        if (index >= capacity)
            return;
        InterlockedExchange(*head(pixel), index + 1, next);
        pool[index] = Node(packColor(color), slope, depth, coverage, order, next);
    }

    // Whether the fragment `a`, a depth and a node, is in front of `b`.
    bool inFront(uint2 a, uint2 b)
    {
        if (a.x != b.x || a.y == 0 || b.y == 0)
            return a.x != b.x ? a.x > b.x : a.y != 0;
        Node p = pool[a.y - 1], q = pool[b.y - 1];
        return p.order != q.order ? p.order > q.order
             : p.color.x != q.color.x ? p.color.x > q.color.x
             : p.color.y != q.color.y ? p.color.y > q.color.y : a.y > b.y;
    }

    // All fragments on one sample, blended from the front until nothing shows through, over `under`. Premultiplied.
    float4 blend(uint2 pixel, uint sample, float4 under)
    {
        float3 sum = 0, passing = 1;
        uint2 last = uint2(0xffffffff, 0);
        for (bool more = *head(pixel) != 0; more;)
        {
            uint2 run[RUN];
            [ForceUnroll] for (int i = 0; i < RUN; i++)
                run[i] = 0;
            for (uint at = *head(pixel); at != 0; at = pool[at - 1].next)
            {
                Node node = pool[at - 1];
                uint2 key = uint2(asuint(max(node.depth + dot(node.slope, sampleOffset(sample)), 0)), at);
                if ((node.coverage >> sample & 1) == 0 || !inFront(last, key) || !inFront(key, run[RUN - 1]))
                    continue;
                [ForceUnroll] for (int i = 0; i < RUN; i++)
                {
                    uint2 held = run[i];
                    bool before = inFront(key, held);
                    run[i] = before ? key : held;
                    key = before ? held : key;
                }
            }
            [ForceUnroll] for (int i = 0; i < RUN; i++)
                if (run[i].y != 0)
                {
                    float4 color = unpackColor(pool[run[i].y - 1].color);
                    sum += passing * color.a * color.rgb;
                    passing *= 1 - color.a * (TINTS ? 1 - unpackTint(pool[run[i].y - 1].coverage) : 1);
                    passing = TINTS ? passing : passing.rrr; // so that one number is kept
                }
            last = run[RUN - 1];
            more = last.y != 0 && largest(passing) > 1.0 / 16384;
        }
        // Where the picture is transparent, a tint is shown as it would be in front of white.
        float grey = -largest(-passing);
        return float4(sum + passing * under.rgb + (passing - grey) * (1 - under.a), 1 - grey * (1 - under.a));
    }
}
