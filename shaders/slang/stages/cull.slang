// Tests each cluster of a batch against the frustum.
//
// For the raster pipeline, a visible cluster fills in its item's draw, which starts out zero: draws stay
// in the items' order. For the compute rasteriser, it is marked with its item. Each view has its own results.
import deltaview;
import stages.item;
import stages.visibility;

struct Arguments
{
    uint* results;
    Batch batch;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool INDEXED = false;
[SpecializationConstant] const bool IN_COMPUTE = false;
[SpecializationConstant] const uint VERTICES = 3; // for each element

// `margin` is in pixels.
bool inFrustum(Box box, Placement placement, float margin)
{
    float3 centre = placement.apply((box.least + box.greatest) / 2), reach = (box.greatest - box.least) * 0.501;
    float4x4 m = frame.clipFromRelative;
    float2 widened = 1 + 2 * margin / frame.size;
    float4 planes[6] = { m[3] * widened.x + m[0], m[3] * widened.x - m[0], m[3] * widened.y + m[1],
                         m[3] * widened.y - m[1], m[3] - m[2], m[2] };
    bool inside = !box.isEmpty;
    [ForceUnroll] for (int i = 0; i < 6; i++)
        inside = inside && dot(planes[i], float4(centre, 1)) + dot(abs(mul(planes[i].xyz, placement.linear)), reach) >= 0;
    return inside;
}

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint cluster = threadNumber(id);
    Batch batch = arguments.batch;
    if (cluster >= batch.clusters)
        return;
    uint row = batch.rowOf(cluster);
    Item item = load<Item>(batch.itemAt(row));
    uint own = cluster - item.firstCluster;
    bool visible = own < (item.drawn * item.copies + CLUSTER - 1) / CLUSTER && (IN_COMPUTE || boundsLayout != 0 || own == 0);
    if (visible && boundsLayout != 0)
    {
        float margin = !IS_WIDE ? 1 : 1 + item.widest();
        visible = inFrustum(item.bounds[own], item.placement(0), margin);
    }
    if (IN_COMPUTE)
    {
        ((Cluster*)arguments.results)[viewIndex() * batch.clusters + cluster] = Cluster(visible ? batch.itemAt(row) : 0, { 0, 0 });
    }
    else if (visible)
    {
        uint number = viewIndex() * batch.rows + row;
        uint* draw = arguments.results + 5 * number;
        draw[0] = item.drawn * VERTICES;
        draw[1] = item.copies;
        draw[2] = INDEXED ? item.elements.word : 0;
        draw[INDEXED ? 4 : 3] = instancePositionLayout != 0 ? 0 : number;
    }
}
