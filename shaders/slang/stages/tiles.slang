// The part of a view that is drawn again, as square tiles. Outside them, a pass's targets hold garbage.
//
// A whole view and a part of one are drawn by the same pipelines, so that they round alike.
import deltaview;

static const uint TILE = 16; // pixels along its side
static const uint TILES_IN_ROW = 16; // of the picture that a dispatch over listed tiles covers

// How many pixels in a row one thread takes. A CPU runs both sides of every branch, and is slow to load what
// differs between threads, so there a thread loops: over the pixels that need work, keeping what they share.
//
// Hot loops test at their end, since lavapipe runs the body of any other once more, with no thread active. But
// nothing that such a loop loads may be used after it: Mesa 22 gives zero to the threads that left it early.
[SpecializationConstant] const uint STRIP = 1;

uint2 tileCount() { return (frame.size + TILE - 1) / TILE; }

// A hierarchical Z buffer. A cell holds the farthest depth in it; a level's cells are four times as wide as the last's.
// Depths are stored inverted, so that cleared memory says that nothing needs drawing.
struct DepthPyramid
{
    uint* cells; // null if there is none

    static const uint LEVELS = 5;

    property bool present { get { return uint64_t(cells) != 0; } }

    uint* cell(uint level, uint2 at) { return cells + (level * tileCount().y + at.y) * tileCount().x + at.x; }

    // Says that a tile has a sample at this depth.
    void include(uint2 tile, float depth)
    {
        uint inverted = ~asuint(depth), level = 0, before;
        do
            InterlockedMax(*cell(level, tile >> 2 * level), inverted, before);
        while (before < inverted && ++level < LEVELS);
    }

    // Whether something no nearer than `depth` may show in a rectangle of pixels. It reads at most 5 by 5 cells.
    bool mayShow(float2 least, float2 greatest, float depth)
    {
        uint2 first = uint2(clamp(least, 0, frame.size - 1)) / TILE,
              last = uint2(clamp(greatest, 0, frame.size - 1)) / TILE;
        uint level = min((firstbithigh(max(last.x - first.x, last.y - first.y) | 1)) / 2, LEVELS - 1);
        first >>= 2 * level;
        last >>= 2 * level;
        bool shows = false;
        for (uint2 at = first; !shows && at.y <= last.y;
             at = at.x < last.x ? uint2(at.x + 1, at.y) : uint2(first.x, at.y + 1))
            shows = ~*cell(level, at) <= asuint(depth);
        return shows;
    }
}

struct TileTable
{
    uint count;
    uint pixels;
    uint area[4]; // the greatest of ~x, ~y, x + 1 and y + 1, in tiles
    uint dispatches[12]; // three counts of work groups, for each shape of group
}

struct Tiles
{
    TileTable* table; // null for the whole view

    // These follow the table. The pyramid holds the far depth where there are tiles. Each word of the list is a tile:
    // its column in the low half, and its row in the high half.
    property DepthPyramid pyramid { get { return { pointerAt<uint>((uint*)table, 20) }; } }
    property uint* list { get { return pyramid.cell(DepthPyramid.LEVELS, 0); } }
    property bool isWhole { get { return uint64_t(table) == 0; } }

    bool holds(uint2 pixel) { return isWhole || *pyramid.cell(0, pixel / TILE) != 0; }

    // The pixel at a point of the dispatch, which may be outside the frame. A whole view begins at `firstRow`.
    uint2 pixelAt(uint2 point, uint firstRow = 0)
    {
        if (isWhole)
            return point + uint2(0, firstRow);
        uint nth = point.y / TILE * TILES_IN_ROW + point.x / TILE;
        uint tile = nth < table.count ? list[nth] : 0xffffffff;
        return uint2(tile & 0xffff, tile >> 16) * TILE + point % TILE;
    }

    // The first of a thread's `STRIP` pixels.
    uint2 stripOf(uint2 thread) { return pixelAt(thread * uint2(STRIP, 1)); }
}

// How many pixels of the strip from `first` are in the frame.
uint stripLength(uint2 first) { return any(first >= frame.size) ? 0 : min(STRIP, frame.size.x - first.x); }

// A thread's share of copying a tile's pixels of so many `words` each. From null, it writes zeros.
// The threads of a row take turns at its words, so that each step touches adjacent ones.
void copyPixel(uint2 pixel, uint* source, uint* target, uint words)
{
    if (any(pixel >= frame.size))
        return;
    uint lane = pixel.x % TILE, lanes = min(TILE, frame.size.x - (pixel.x - lane));
    uint at = (pixelIndex(pixel) - lane) * words + lane;
    do
    {
        target[at] = uint64_t(source) != 0 ? source[at] : 0;
        at += lanes;
    } while (--words != 0);
}
