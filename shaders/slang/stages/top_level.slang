// Fits the scene's tree: an entry for each copy of each of a batch's items, and then each level above.
import deltaview;
import deltaview.bvh;
import deltaview.masks;
import stages.cells;
import stages.copies;
import stages.item;

struct Arguments
{
    Copies copies;      // for `place` and `branch`
    uint source, count; // the level below, for `gather`
    uint level, rows;   // for `branch`
    uint result;
    uint mask, micromaps;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool IS_CLIPPED = false;
[SpecializationConstant] const bool ABOVE_ENTRIES = false;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void place(uint3 id: SV_DispatchThreadID)
{
    if (threadNumber(id) >= arguments.copies.count)
        return;
    Copy copy = arguments.copies.list[threadNumber(id)];
    Item item = load<Item>(copy.item);
    Placement placement = item.placement(copy.instance, float3(0));
    Entry entry;
    entry.inverse = inverted(placement.linear);
    entry.offset = placement.translation;
    entry.order = arguments.copies.order(copy.item);
    entry.tree = Tree.over(arguments.copies.levels(threadNumber(id)), (item.count + FAN - 1) / FAN);
    entry.triangles = item.count;
    entry.object = item.object;
    entry.item = copy.item;
    entry.instance = copy.instance;
    entry.subset = item.subset;
    entry.subsetCount = item.subsetCount;
    entry.planes = Planes(IS_CLIPPED ? item.planes.word : 0);
    entry.capped = uint(HAS_SECTIONS);
    entry.mask = arguments.mask;
    entry.micromap = arguments.micromaps != 0 ? arguments.micromaps + threadNumber(id) * (sizeof(Micromap) / 4) : 0;

    Box own = entry.tree.box();
    float3 centre = placement.apply((own.least + own.greatest) / 2) + frame.objects[item.object].high();
    float3 reach = mul(abs(placement.linear), (own.greatest - own.least) / 2);
    reach += ROUNDING * (largest(abs(centre)) + largest(reach) + largest(abs(placement.translation)));
    entry.bounds = isFinite(centre + reach) ? Box(centre - reach, centre + reach) : Box.empty();
    Ref<Entry>(arguments.result)[copy.row] = entry;
}

Stream<T> level<T : IRow>(uint word, uint rows, uint width) { return Stream<T>(word, rows, Layout(width << 4)); }
Stream<T> below<T : IRow>(uint width) { return level<T>(arguments.source, arguments.count, width); }

[shader("compute")] [numthreads(GROUP, 1, 1)]
void gather(uint3 id: SV_DispatchThreadID)
{
    uint row = threadNumber(id);
    if (FAN * row >= arguments.count)
        return;
    Branch branch = ABOVE_ENTRIES ? Branch.above(below<Entry>(sizeof(Entry) / 4), row)
                                  : Branch.above(below<Branch>(Branch.WORDS), row);
    branch.write(arguments.result + row * Branch.WORDS, Layout(0));
}

// One level of all a batch's displaced trees, whose leaves are from displaced.slang.
[shader("compute")] [numthreads(GROUP, 1, 1)]
void branch(uint3 id: SV_DispatchThreadID)
{
    if (threadNumber(id) >= arguments.rows)
        return;
    uint row, nth = arguments.copies.owner(arguments.level, Branch.WORDS, threadNumber(id), row);
    Ref<uint> levels = arguments.copies.levels(nth);
    uint word = levels[arguments.level - 1];
    uint rows = (load<Item>(arguments.copies.list[nth].item).count - 1 >> 2 * arguments.level) + 1;
    Branch above = arguments.level == 1 ? Branch.above(level<Leaf>(word, rows, Leaf.WORDS), row)
                                        : Branch.above(level<Branch>(word, rows, Branch.WORDS), row);
    above.write(levels[arguments.level] + row * Branch.WORDS, Layout(0));
}

StructuredBuffer<Entry> layoutEntry; // for its size
StructuredBuffer<AlphaMask> layoutAlphaMask;
StructuredBuffer<AlphaFactor> layoutAlphaFactor;
