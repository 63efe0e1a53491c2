// Damage, from edits to tiles: `logItems` and `logLabels` measure what an edit touches, before and after it;
// `mark` stamps the tiles of a view that those boxes reach; `list` gathers them; and `catchUp` copies the
// tiles that the results' buffer missed while another held the frame.
import deltaview;
import stages.boxes;
import stages.damage_box;
import stages.item;
import stages.label;
import stages.tiles;

struct Arguments
{
    DamageBox* boxes;
    Marking* marking;
    int* stamps; // for each tile, when it was last damaged
    Tiles tiles;
    uint firstBox, boxCount; // to log
    uint lanes; // threads for each of them
    uint arity;
    uint listsMissed;
    uint firstWord, words; // of one result: where it begins, and its size in a pixel
    uint4 groupWidths, groupHeights; // in pixels, for each of `TileTable.dispatches`
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
static const float SHADOW_REACH = 10; // in texels: of the filter and the lift in shadows.slang

DamageBox* boxAt(uint nth) { return arguments.boxes + (arguments.firstBox + nth) % LOGGED_BOXES; }

[shader("compute")] [numthreads(128, 1, 1)]
void logItems(uint3 id: SV_DispatchThreadID)
{
    uint nth = threadNumber(id) / arguments.lanes, lane = threadNumber(id) % arguments.lanes;
    if (nth >= arguments.boxCount)
        return;
    DamageBox* entry = boxAt(nth);
    Item item = load<Item>(entry.source);
    Box box = Box.empty();
    uint end = min(entry.first + entry.count, item.clusters);
    for (uint cluster = entry.first + lane; cluster < end; cluster += arguments.lanes)
        box = united(box, Span(item, cluster).worldBox(item, 0, arguments.arity, false));
    grow(&entry.bounds[0], 1, box);
    if (lane != 0)
        return;
    entry.high = frame.objects[item.object].high();
    entry.low = frame.objects[item.object].low;
    entry.margin = IS_WIDE ? max(entry.margin, item.widest() / (2 * frame.pixelRatio)) : 0;
}

[shader("compute")] [numthreads(128, 1, 1)]
void logLabels(uint3 id: SV_DispatchThreadID)
{
    if (id.x >= arguments.boxCount)
        return;
    DamageBox* entry = boxAt(id.x);
    Label label = load<Label>(entry.source);
    bool isOnScreen = label.object == ON_SCREEN;
    Object object = frame.objects[isOnScreen ? 0 : label.object];
    grow(&entry.bounds[0], 1, Box(float3(0), float3(0)));
    entry.isOnScreen = uint(isOnScreen);
    entry.high = isOnScreen ? float3(label.anchor, 0) : object.high();
    entry.low = object.low;
    entry.shift = (label.offset + label.size / 2.0) / frame.pixelRatio;
    entry.margin = label.size / (2 * frame.pixelRatio);
}

// A box in clip space, which may be swept away from a light without end. It is then the volume of its shadow.
struct Sweep
{
    float4 centre;
    float4x3 axes;
    float4 light; // zero if it is not swept
    float spreads; // 1 if the light is at a point, from which the box grows as it goes

    // Narrows a span of the sweep to where the box reaches the positive side of a plane.
    float2 clipped(float2 span, float4 plane)
    {
        float height = dot(plane, centre) + 1.001 * dot(abs(mul(plane, axes)), 1),
              climb = spreads * height - dot(plane, light);
        if (height < 0)
            return float2(climb > 0 ? max(span.x, -height / climb) : 3e38, span.y);
        return float2(span.x, climb < 0 ? min(span.y, -height / climb) : span.y);
    }

    // To where it lies between two columns of pixels, or two rows.
    float2 between(float2 span, int axis, float least, float greatest)
    {
        float2 along = float2(1 - axis, axis), bounds = 2 * float2(least, greatest) / frame.size[axis] - 1;
        return clipped(clipped(span, float4(along, 0, -bounds.x)), float4(-along, 0, bounds.y));
    }

    void markRow(uint row, float2 shift, float2 margin)
    {
        int stamp = arguments.marking.stamp;
        float2 least = float2(0, row * TILE) - shift - margin, greatest = least + TILE + 2 * margin;
        float2 inRow = between(clipped(float2(0, 1e38), float4(0, 0, 0, 1)), 1, least.y, greatest.y);
        for (uint column = 0; inRow.x <= inRow.y && column < tileCount().x; column++)
        {
            float2 span = between(inRow, 0, least.x + column * TILE, greatest.x + column * TILE);
            if (!(span.x > span.y))
                arguments.stamps[row * tileCount().x + column] = stamp;
        }
    }
}

float4x3 clipAxes(float3 reach) { return (float4x3)frame.clipFromRelative * float4x3(reach, reach, reach, reach); }

// A thread for each row of tiles and each box.
[shader("compute")] [numthreads(32, 1, 1)]
void mark(uint3 id: SV_DispatchThreadID)
{
    uint row = id.x;
    if (row >= tileCount().y)
        return;
    DamageBox entry = arguments.boxes[(arguments.marking.firstBox + id.y) % LOGGED_BOXES];
    Box box = grown(entry.bounds);
    if (box.isEmpty || (entry.aspects & arguments.marking.aspect) == 0)
        return;
    float3 centre = relativeTo(entry.high, entry.low) + (box.least + box.greatest) / 2,
           reach = (box.greatest - box.least) / 2;
    float2 anchor = (entry.high.xy * frame.whole.zw - frame.whole.xy) / frame.size * 2 - 1;
    Sweep sweep = { entry.isOnScreen != 0 ? float4(anchor, 0, 1) : toClip(centre), clipAxes(reach), float4(0), 0 };
    sweep.markRow(row, entry.shift * frame.pixelRatio, entry.margin * frame.pixelRatio + arguments.marking.margin);

    for (uint light = 0; light < ((entry.aspects & SHADOW_ASPECT) != 0 ? arguments.marking.lights : 0); light++)
    {
        if (frame.lighting.lights[light].casts == 0)
            continue;
        let map = frame.lighting.shadows[light];
        float3 source = relativeTo(map.high, map.low);
        bool isParallel = map.kind == PARALLEL_SHADOW;
        float scale = !isParallel ? length(centre - source) + length(reach)
                    : map.zoom > 0 && arguments.marking.isCoarse == 0 ? 1 / map.zoom : 1;
        sweep.axes = clipAxes(reach + SHADOW_REACH * 2 * scale / (map.side * length(map.x)));
        sweep.light = mul(frame.clipFromRelative, isParallel ? float4(-unit(map.z), 0) : float4(source, 1));
        sweep.spreads = isParallel ? 0 : 1;
        sweep.markRow(row, 0, arguments.marking.margin + arguments.marking.shadowMargin);
    }
}

// A thread for each tile. The table and the pyramid start as zero.
[shader("compute")] [numthreads(128, 1, 1)]
void list(uint3 id: SV_DispatchThreadID)
{
    uint index = threadNumber(id), nth;
    uint2 tile = uint2(index % tileCount().x, index / tileCount().x);
    int now = arguments.marking.stamp, stamp = tile.y >= tileCount().y ? -1 : arguments.stamps[index];
    if (arguments.listsMissed != 0 ? stamp <= arguments.marking.held || stamp >= now : stamp != now)
        return;
    TileTable* table = arguments.tiles.table;
    uint2 size = min(TILE, frame.size - tile * TILE);
    InterlockedAdd(table.count, 1, nth);
    InterlockedAdd(table.pixels, size.x * size.y);
    arguments.tiles.list[nth] = tile.x | tile.y << 16;
    for (uint level = 0; level < DepthPyramid.LEVELS; level++) // the farthest depth, so no atomic is needed
        *arguments.tiles.pyramid.cell(level, tile >> 2 * level) = ~0u;
    uint4 corners = uint4(~tile, tile + 1);
    [ForceUnroll] for (int i = 0; i < 4; i++)
    {
        if (corners[i] > table.area[i])
            InterlockedMax(table.area[i], corners[i]);
        if (nth % TILES_IN_ROW != 0)
            continue;
        table.dispatches[3 * i] = TILES_IN_ROW * TILE / arguments.groupWidths[i];
        table.dispatches[3 * i + 2] = 1;
        InterlockedMax(table.dispatches[3 * i + 1], (nth / TILES_IN_ROW + 1) * TILE / arguments.groupHeights[i]);
    }
}

[shader("compute")] [numthreads(32, 4, 1)]
void catchUp(uint3 id: SV_DispatchThreadID)
{
    uint* source = pointerAt<uint>(arguments.marking.previous, arguments.firstWord);
    copyPixel(arguments.tiles.pixelAt(id.xy), source, frame.readback + arguments.firstWord, arguments.words);
}
