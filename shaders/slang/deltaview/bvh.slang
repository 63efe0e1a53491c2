// Bounding volume hierarchies, and the walk through one.
//
// A tree holds no links: row i of a level bounds rows 4i to 4i + 3 of the level below. So a refit is one
// kernel for each level, and a walk needs four bits for each level in place of a stack.
import deltaview.frame;
import deltaview.math;
import deltaview.streams;

static const uint FAN = 4;
static const float ROUNDING = 4e-7; // a few steps of a 32-bit float, as a share of its size

// Rows have spare words, so that their vectors can be aligned, and each fetched by one instruction.
T* aligned<T>(uint word) { return heapPointer<T>((word + 3) & ~3); }

// As two long words, since a software device spends its time on the number of loads.
float4 vectorAt(uint word, uint i)
{
    vector<uint64_t, 2> pairs = loadAligned<16>(aligned<vector<uint64_t, 2>>(word) + i);
    return asfloat(uint4(uint(pairs.x), uint(pairs.x >> 32), uint(pairs.y), uint(pairs.y >> 32)));
}

float least(float4 v) { return min(min(v.x, v.y), min(v.z, v.w)); }
float greatest(float4 v) { return max(max(v.x, v.y), max(v.z, v.w)); }
uint bitsOf(bool4 flags) { return uint(flags.x) | uint(flags.y) << 1 | uint(flags.z) << 2 | uint(flags.w) << 3; }

// Four points, one in each lane.
struct Points
{
    float4 x, y, z;

    static Points at(uint word, uint nth)
    {
        return { vectorAt(word, 3 * nth), vectorAt(word, 3 * nth + 1), vectorAt(word, 3 * nth + 2) };
    }
    void store(uint word, uint nth) { aligned<Points>(word)[nth] = this; }

    __subscript(uint lane) -> float3
    {
        get { return float3(x[lane], y[lane], z[lane]); }
        set { x[lane] = newValue.x; y[lane] = newValue.y; z[lane] = newValue.z; }
    }

    Points plus(Points p) { return { x + p.x, y + p.y, z + p.z }; }
    Points minus(Points p) { return { x - p.x, y - p.y, z - p.z }; }
    Points minus(float3 p) { return { x - p.x, y - p.y, z - p.z }; }
    Points crossed(Points p) { return { y * p.z - z * p.y, z * p.x - x * p.z, x * p.y - y * p.x }; }
    float4 dotted(Points p) { return x * p.x + y * p.y + z * p.z; }
    float4 dotted(float3 p) { return x * p.x + y * p.y + z * p.z; }
    float4 size() { return max(abs(x), max(abs(y), abs(z))); }
    float3 lowest() { return float3(least(x), least(y), least(z)); }
    float3 highest() { return float3(greatest(x), greatest(y), greatest(z)); }
}

interface IBounded : IRow
{
    Box box();
}

// The corners of four triangles: a row of the lowest level of a shape's tree.
struct Leaf : IBounded
{
    static const uint WORDS = 40;
    Points a, b, c;

    static Leaf read(uint word, Layout layout)
    {
        return { Points.at(word, 0), Points.at(word, 1), Points.at(word, 2) };
    }
    void write(uint word, Layout layout) { a.store(word, 0); b.store(word, 1); c.store(word, 2); }
    Box box()
    {
        return Box(min(a.lowest(), min(b.lowest(), c.lowest())), max(a.highest(), max(b.highest(), c.highest())));
    }
}

// The boxes of four children: a row of any other level.
struct Branch : IBounded
{
    static const uint WORDS = 28;
    Points low, high;

    static Branch read(uint word, Layout layout) { return { Points.at(word, 0), Points.at(word, 1) }; }
    void write(uint word, Layout layout) { low.store(word, 0); high.store(word, 1); }
    Box box() { return Box(low.lowest(), high.highest()); }

    static Branch above<T : IBounded>(Stream<T> children, uint row)
    {
        Branch branch = {};
        [ForceUnroll] for (uint k = 0; k < FAN; k++)
        {
            Box box = FAN * row + k < children.count ? children[FAN * row + k].box() : Box.empty();
            branch.low[k] = box.least;
            branch.high[k] = box.greatest;
        }
        return branch;
    }
}

struct Tree
{
    Ref<uint> levels; // the first word of each, from the lowest
    uint height;      // the level that has one row

    static Tree over(Ref<uint> levels, uint rows) { return { levels, firstbithigh(max(rows, 2) - 1) / 2 + 1 }; }
    Box box() { return Branch.read(levels[height], Layout(0)).box(); }
}

// One copy of a render item: a row of the lowest level of the scene's tree.
struct Entry : IBounded
{
    Box bounds;       // in the world
    float3x3 inverse; // from world axes to the shape's
    float3 offset;    // of the shape's zero from the object's, in world axes
    Tree tree;
    Ref<uint> order; // the triangle in each lane of each leaf
    uint triangles;
    uint object, item, instance;
    Ref<uint> subset;
    uint subsetCount;
    Planes planes;
    uint capped; // whether its cuts are closed, by caps or by the sections of cells
    uint mask, micromap; // the word of its `AlphaMask` or of its `Micromap`; both 0 if it stops every ray

    static Entry read(uint word, Layout layout) { return load<Entry>(word); }
    void write(uint word, Layout layout) { *heapPointer<Entry>(word) = this; }
    Box box() { return bounds; }
}

// Visits the rows of a tree's lowest level whose boxes a ray enters.
struct Walk
{
    uint row;
    uint level;
    uint2 pending; // bit 4l + k: child k on level l is still to be visited
    Ref<uint> levels;
    float3 origin, slowness;
    uint3 nearSide; // 0 where the ray enters by the low side of a box, and 3 where by the high

    __init(Tree tree, float3 from, float3 direction)
    {
        row = 0;
        level = isFinite(from) && isFinite(direction) ? tree.height : 0; // a NaN would enter empty boxes
        pending = 0;
        levels = tree.levels;
        origin = from;
        slowness = 1 / select(abs(direction) < 1e-25, float3(1e-25), direction);
        nearSide = select(slowness < 0, uint3(3), uint3(0));
    }

    // Moves `row` to the next one within `reach`, if there is one.
    [mutating] [ForceInline] bool next(float reach, bool nearestFirst)
    {
        bool more = true;
        do
        {
            float4 distances = 0;
            uint children = 0;
            if (level != 0)
                children = entered(reach, distances);
            if (children != 0)
                descend(children, nearestFirst ? bitsOf(distances == least(distances)) & children : children);
            else if (any(pending != 0))
                resume();
            else
                more = false;
        } while (more && level != 0);
        return more;
    }

    uint entered(float reach, out float4 distances)
    {
        uint word = levels[level] + row * Branch.WORDS;
        float4 enters = 0, leaves = reach;
        [ForceUnroll] for (uint axis = 0; axis < 3; axis++)
        {
            enters = max(enters, (vectorAt(word, axis + nearSide[axis]) - origin[axis]) * slowness[axis]);
            leaves = min(leaves, (vectorAt(word, axis + 3 - nearSide[axis]) - origin[axis]) * slowness[axis]);
        }
        bool4 inside = enters * (1 - ROUNDING) <= leaves;
        distances = select(inside, enters, 3.4e38);
        return bitsOf(inside);
    }

    [mutating] void descend(uint children, uint preferred)
    {
        uint child = firstbitlow(preferred != 0 ? preferred : children);
        level--;
        row = FAN * row + child;
        uint others = (children ^ 1u << child) << (FAN * level & 31);
        pending |= level < 8 ? uint2(others, 0) : uint2(0, others);
    }

    [mutating] void resume()
    {
        bool low = pending.x != 0;
        uint bit = low ? firstbitlow(pending.x) : 32 + firstbitlow(pending.y);
        pending &= pending - uint2(low, !low);
        row = (row >> 2 * (bit / FAN - level) & ~3) | bit % FAN;
        level = bit / FAN;
    }
}
