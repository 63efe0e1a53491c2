// Fits the scene's tree: an entry for each copy of each of a batch's items, and then each level above.
import deltaview;
import deltaview.bvh;
import deltaview.masks;
import stages.item;

struct Copy { uint item, instance, row; }

struct Arguments
{
    uint source, count; // copies for `place`, and the level below for `gather`
    uint result;
    uint bvhWord; // of an item: its shape's order, and then the levels of its tree
    uint mask;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool IS_CLIPPED = false;
[SpecializationConstant] const bool IS_TRANSLUCENT = false;
[SpecializationConstant] const bool ABOVE_ENTRIES = false;

// An axis that is scaled to nothing is given a little length, since a flattened object is still drawn.
float3x3 inverted(float3x3 linear)
{
    float3x3 axes = transpose(linear);
    float size = max(length(axes[0]), max(length(axes[1]), length(axes[2])));
    axes /= size;
    [ForceUnroll] for (int i = 0; i < 3; i++)
        if (all(axes[i] == 0))
            axes[i] = 1e-6 * unit(cross(axes[(i + 1) % 3], axes[(i + 2) % 3]));
    float3x3 cofactors = float3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return cofactors / (dot(axes[0], cofactors[0]) * size);
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void place(uint3 id: SV_DispatchThreadID)
{
    if (threadNumber(id) >= arguments.count)
        return;
    Copy copy = Ref<Copy>(arguments.source)[threadNumber(id)];
    Item item = load<Item>(copy.item);
    Placement placement = item.placement(copy.instance, float3(0));
    Entry entry;
    entry.inverse = inverted(placement.linear);
    entry.offset = placement.translation;
    entry.order = load<Ref<uint>>(copy.item + arguments.bvhWord);
    entry.tree = Tree.over(Ref<uint>(copy.item + arguments.bvhWord + 1), (item.count + FAN - 1) / FAN);
    entry.triangles = item.count;
    entry.object = item.object;
    entry.item = copy.item;
    entry.instance = copy.instance;
    entry.subset = item.subset;
    entry.subsetCount = item.subsetCount;
    entry.clip = Planes(IS_CLIPPED ? item.planes.word : 0);
    entry.translucent = uint(IS_TRANSLUCENT);
    entry.mask = arguments.mask;

    Box own = entry.tree.box();
    float3 centre = placement.apply((own.least + own.greatest) / 2) + frame.objects[item.object].high();
    float3 reach = mul(abs(placement.linear), (own.greatest - own.least) / 2);
    reach += ROUNDING * (largest(abs(centre)) + largest(reach) + largest(abs(placement.translation)));
    entry.bounds = isFinite(centre + reach) ? Box(centre - reach, centre + reach) : Box.empty();
    Ref<Entry>(arguments.result)[copy.row] = entry;
}

Stream<T> below<T : IRow>(uint width) { return Stream<T>(arguments.source, arguments.count, Layout(width << 4)); }

[shader("compute")] [numthreads(GROUP, 1, 1)]
void gather(uint3 id: SV_DispatchThreadID)
{
    uint row = threadNumber(id);
    if (FAN * row >= arguments.count)
        return;
    Branch branch = ABOVE_ENTRIES ? Branch.above(below<Entry>(sizeof(Entry) / 4), row) : Branch.above(below<Branch>(Branch.WORDS), row);
    branch.write(arguments.result + row * Branch.WORDS, Layout(0));
}

StructuredBuffer<Entry> layoutEntry; // for its size
StructuredBuffer<AlphaMask> layoutAlphaMask;
StructuredBuffer<AlphaFactor> layoutAlphaFactor;
