// Tests each cluster of a batch against the frustum, the tiles that are drawn again, and what hides it.
//
// For the raster pipeline, a visible cluster fills in the draw of its segment: a run of an item's clusters.
// Draws start out zero, and stay in the items' order. For the compute rasteriser, it is appended to a list.
// Each view has its own results.
import deltaview;
import stages.boxes;
import stages.cells;
import stages.item;
import stages.tiles;
import stages.visibility;
import stages.work;

struct Arguments
{
    DepthPyramid pyramid; // of the tiles that are drawn and, in the late phase, of the occluders in them
    uint* only; // the ascending words of the only items to draw, or null

    uint* draws;
    InstanceRange* ranges; // for each draw

    Cluster* clusters;
    uint2* visible; // each cluster's number, through the views, and its item
    Work* work;
    uint* wasHidden; // for each cluster, in the last frame. It decides when a cluster is drawn, never whether.

    Batch batch;
    uint onlyCount;
    uint segment; // its clusters, as a power of two
    uint phase;
    uint isWhole; // whether all of the view is drawn
}

// With occlusion culling, likely occluders are drawn early, and all that they do not hide is drawn late.
static const uint ONLY_PHASE = 0, EARLY_PHASE = 1, LATE_PHASE = 2;
static const float OCCLUDER_PIXELS = 4096; // the least that a cluster spans to count as one in the raster pipeline

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool INDEXED = false;
[SpecializationConstant] const bool IN_COMPUTE = false;
[SpecializationConstant] const uint VERTICES = 3; // for each element

// `margin` is in pixels.
bool inFrustum(OrientedBox box, float margin)
{
    float4x4 m = frame.clipFromRelative;
    float2 widened = 1 + 2 * margin / frame.size;
    float4 planes[6] = { m[3] * widened.x + m[0], m[3] * widened.x - m[0], m[3] * widened.y + m[1],
                         m[3] * widened.y - m[1], m[3] - m[2], m[2] };
    bool inside = isFinite(box.centre);
    [ForceUnroll] for (int i = 0; i < 6; i++)
        inside = inside && dot(planes[i], float4(box.centre, 1)) + box.reach(planes[i].xyz) >= 0;
    return inside;
}

// Whether a box in the frustum passes the pyramid and spans so many `pixels`. It is drawn up to `bias` pixels nearer.
bool mayShow(OrientedBox box, float margin, float bias, float pixels)
{
    float4x4 m = frame.clipFromRelative;
    float4 centre = toClip(box.centre),
           reach = float4(box.reach(m[0].xyz), box.reach(m[1].xyz), box.reach(m[2].xyz), box.reach(m[3].xyz));
    float4 low = centre - reach, high = centre + reach;
    float2 least = (min(low.xy / low.w, low.xy / high.w) * 0.5 + 0.5) * frame.size - margin;
    float2 greatest = (max(high.xy / low.w, high.xy / high.w) * 0.5 + 0.5) * frame.size + margin;
    float moved = max(bias, 0) * frame.pixelScale * high.w, nearW = low.w - moved * length(m[3].xyz);
    float depth = nearW > 0 ? (high.z + moved * length(m[2].xyz)) / nearW * 1.0001 : 1;
    if (!(low.w > 0)) // it reaches behind the eye
    {
        least = 0;
        greatest = frame.size;
    }
    float2 size = greatest - least;
    return size.x * size.y >= pixels
        && (!arguments.pyramid.present || arguments.pyramid.mayShow(least, greatest, clamp(depth, 1e-30, 1)));
}

bool isVisible(Item item, Span span)
{
    float margin = !IS_WIDE ? 1 : 1 + item.widest() / 2;
    float bias = IS_WIDE || IS_BIASED ? fetch<Style>(item.block).depth_bias + (IS_WIDE ? margin : 0) : 0;
    float pixels = !IN_COMPUTE && arguments.phase == EARLY_PHASE ? OCCLUDER_PIXELS : 0;
    bool visible = false;
    for (uint instance = span.firstInstance(item); instance <= span.lastInstance(item) && !visible; instance++)
    {
        Box local = span.localBox(item, instance);
        OrientedBox box = OrientedBox(local, item.placement(instance));
        box.axes *= 1.002;
        visible = !local.isEmpty && inFrustum(box, margin);
        if (visible && (arguments.pyramid.present || pixels > 0))
            visible = mayShow(box, margin, bias, pixels);
    }
    return visible;
}

bool isChosen(uint item)
{
    uint at = 0;
    for (uint count = arguments.onlyCount; count > 1; count -= count / 2)
        at += arguments.only[at + count / 2] <= item ? count / 2 : 0;
    return uint64_t(arguments.only) == 0 || arguments.only[at] == item;
}

// The late phase tests the early one's clusters too, to learn which are hidden, but only of a whole view.
bool belongsToOtherPhase(uint cluster)
{
    if (arguments.phase == ONLY_PHASE || (arguments.phase == LATE_PHASE && arguments.isWhole != 0))
        return false;
    return (arguments.wasHidden[cluster] != 0) == (arguments.phase == EARLY_PHASE);
}

void listCluster(uint cluster, uint at, bool visible)
{
    uint number = viewIndex() * arguments.batch.clusters + cluster;
    if (arguments.phase == LATE_PHASE)
    {
        bool wasHidden = arguments.wasHidden[number] != 0;
        if (visible == wasHidden)
            arguments.wasHidden[number] = uint(!visible);
        visible = visible && wasHidden;
    }
    if (!visible)
        return;
    arguments.clusters[number] = Cluster(at, { 0, 0 });
    arguments.visible[reserve(arguments.work, 1, CLUSTER / RUN)] = uint2(number, at);
}

// Draws the segment that holds one of the item's clusters. With instances, it draws those that begin in it.
void drawSegment(uint row, Item item, uint own)
{
    Batch batch = arguments.batch;
    uint shift = arguments.segment, segment = (item.firstCluster + own) >> shift;
    uint first = CLUSTER * (max(segment << shift, item.firstCluster) - item.firstCluster);
    uint end = min(CLUSTER * min(((segment + 1) << shift) - item.firstCluster, item.clusters),
                   item.drawn * item.copies);
    if (boundsLayout == 0)
        end = item.drawn * item.copies;
    uint slot = viewIndex() * (batch.rows + (batch.clusters >> shift)) + row + segment,
         number = viewIndex() * batch.rows + row;
    uint* draw = arguments.draws + 5 * slot;
    if (instancePositionLayout != 0)
    {
        uint instance = first == 0 ? 0 : (first - 1) / item.drawn + 1;
        arguments.ranges[slot] = InstanceRange(number, instance);
        draw[1] = (end - 1) / item.drawn + 1 - instance;
        first = 0;
        end = item.drawn;
    }
    else
        draw[1] = 1;
    draw[0] = (end - first + sectionCount(batch.itemAt(row))) * VERTICES; // an item with sections has no bounds
    draw[2] = (INDEXED ? item.elements.word : 0) + first * VERTICES;
    draw[INDEXED ? 4 : 3] = instancePositionLayout != 0 ? slot : number;
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint cluster = threadNumber(id);
    Batch batch = arguments.batch;
    if (cluster >= batch.clusters || (IN_COMPUTE && belongsToOtherPhase(cluster)))
        return;
    uint row = batch.rowOf(cluster), at = batch.itemAt(row);
    Item item = fetch<Item>(at);
    uint own = cluster - item.firstCluster;
    if (own >= item.clusters || !isChosen(at))
        return;
    Span span = Span(item, own);
    bool visible = boundsLayout != 0 ? isVisible(item, span) : IN_COMPUTE || own == 0;
    if (IN_COMPUTE)
        listCluster(cluster, at, visible);
    else if (visible)
    {
        drawSegment(row, item, own);
        if (instancePositionLayout != 0)
            drawSegment(row, item, span.firstInstance(item) * item.drawn / CLUSTER);
    }
}
