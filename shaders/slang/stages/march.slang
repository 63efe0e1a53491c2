// Marches each pixel's ray through a batch of volumes, and adds what it meets to the A-buffer.
//
// The ray is cut into slabs at each translucent fragment and where each sample meets something opaque,
// so that surfaces inside a volume are sorted into it.
//
// Where there are several volumes, each first leaves a mark: a node that covers no sample, with the lengths at
// which the ray enters and leaves in `slope`, and its thickest shared slab in `depth`. Where marks overlap, all
// volumes cut the same thin slabs, and are mixed in one node for each. A list holds slabs, then marks, then surfaces.
#include "stages/surface.slang"
import stages.fragments;
import stages.tiles;
#include "stages/opaque.slang"

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
    Fragments fragments;
    Batch batch;
    uint rows;
    uint steps; // along one side of the box
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool MARKS = false; // it leaves marks, and does not march
[SpecializationConstant] const bool HAS_MARKS = false;
static const float FAR = 3e38;
static const float OPAQUE = 6.9; // the optical depth that lets a thousandth through
static const float SHARED_SLABS = 16; // along one side of the box
static const float DEEP_SLABS = 64; // the same, where there are too many surfaces to cut at each

// Lengths along it are in the world, from the near plane.
struct PixelRay
{
    uint2 pixel;
    float3 origin, direction;

    float3 at(float t) { return origin + t * direction; }
    float lengthAt(float depth) { return depth > 0 ? dot(unproject(pixel + 0.5, depth) - origin, direction) : FAR; }

    float depthAt(float t)
    {
        float4 clip = toClip(at(t));
        return clip.z / clip.w;
    }

    // Where the slab that starts at `after` ends, given the marks and surfaces from `first`, and how many fill it.
    // With a `thickness`, surfaces are ignored.
    float nextCut(uint first, float after, float thickness, out uint volumes)
    {
        float nearest = FAR, thickest = FAR;
        volumes = 0;
        for (uint at = first; at != 0; at = arguments.fragments.pool[at - 1].next)
        {
            FragmentNode node = arguments.fragments.pool[at - 1];
            bool isMark = HAS_MARKS && node.coverage == 0, entered = isMark && node.slope.x <= after;
            if (!isMark && thickness < FAR)
                break;
            float t = entered ? node.slope.y : isMark ? node.slope.x : lengthAt(node.depth);
            nearest = t > after ? min(nearest, t) : nearest;
            if (entered && t > after)
            {
                volumes++;
                thickest = min(thickest, node.depth);
            }
        }
        return min(nearest, after + max(volumes > 1 ? thickest : thickness, 1e-6 * after));
    }

    // A slab's `order` is its optical depth, by which colours are weighted when a shared one is met again.
    void addSlab(float from, float to, float3 color, float optical, uint coverage, bool isShared)
    {
        Fragments fragments = arguments.fragments;
        float depth = depthAt((from + to) / 2), tolerance = (depthAt(from) - depthAt(to)) / 4;
        for (uint at = isShared ? *fragments.head(pixel) : 0; at != 0; at = fragments.pool[at - 1].next)
        {
            FragmentNode node = fragments.pool[at - 1];
            if (node.coverage == 0)
                break;
            if (node.coverage != coverage || abs(node.depth - depth) > tolerance)
                continue;
            float total = optical + asfloat(node.order);
            fragments.pool[at - 1].color = packColor(
                float4(lerp(unpackColor(node.color).rgb, color, optical / total), 1 - exp(-total)));
            fragments.pool[at - 1].order = asuint(total);
            return;
        }
        fragments.add(pixel, depth, 0, float4(color, 1 - exp(-optical)), coverage, asuint(optical));
    }
}

void march(PixelRay ray, Item item)
{
    Box box = Box.empty();
    for (uint i = 0; i < (item.count + CLUSTER - 1) / CLUSTER; i++)
        box = Box(min(box.least, item.bounds[i].least), max(box.greatest, item.bounds[i].greatest));
    Placement placement = item.placement(0);
    float3x3 sides = transpose(placement.linear)
        * transpose(float3x3(box.greatest - box.least, box.greatest - box.least, box.greatest - box.least));
    float3x3 toUnit = float3x3(cross(sides[1], sides[2]), cross(sides[2], sides[0]), cross(sides[0], sides[1]))
        / determinant(sides);
    float3 start = mul(toUnit, ray.origin - placement.apply(box.least)), pace = mul(toUnit, ray.direction);
    float3 inverse = 1 / select(abs(pace) > 1e-20, pace, 1e-20), low = -start * inverse, high = (1 - start) * inverse;
    float t = max(largest(min(low, high)), 0), exit = -largest(-max(low, high));
    for (uint i = 0; IS_CLIPPED && i < item.planes.count; i++)
    {
        Plane plane = item.planes[i];
        float height = plane.height(ray.origin), climb = dot(plane.normal, ray.direction);
        t = climb > 0 ? max(t, -height / climb) : t;
        exit = climb < 0 ? min(exit, -height / climb) : climb == 0 && height < 0 ? 0 : exit;
    }
    if (box.isEmpty || !isFinite(start + pace) || !(t < exit))
        return;
    if (MARKS)
    {
        arguments.fragments.add(ray.pixel, 1 / (SHARED_SLABS * length(pace)), float2(t, exit), 0, 0, 0);
        return;
    }

    UserParameters p = parametersOf(item);
    float step = 1 / (arguments.steps * length(pace)), opacity = load<Style>(item.block).opacity;
    float longest = max(length(sides[0]), max(length(sides[1]), length(sides[2])));
    uint cuts = *arguments.fragments.head(ray.pixel);
    while (HAS_MARKS && cuts != 0 && arguments.fragments.pool[cuts - 1].coverage != 0)
        cuts = arguments.fragments.pool[cuts - 1].next;
    float thickness = arguments.fragments.isDeep(cuts) ? 1 / (DEEP_SLABS * length(pace)) : FAR;
    for (float margin = 0, passed = 0; t < exit && passed < OPAQUE;)
    {
        uint coverage = 0, volumes;
        float cut = min(exit, ray.nextCut(cuts, t, thickness, volumes)), end = cut;
        for (uint sample = 0; sample < SAMPLES; sample++)
        {
            float blocked = ray.lengthAt(arguments.opaque.depth(ray.pixel, sample));
            coverage |= blocked > t + margin ? 1u << sample : 0;
            end = blocked > t + margin ? min(end, blocked) : end;
        }
        if (coverage == 0)
            return;

        uint count = uint(clamp(ceil((end - t) / step), 1, 2 * arguments.steps));
        float stride = (end - t) / count, seenAt = 0, optical = 0;
        float4 sum = 0;
        for (uint i = 0; i < count && (volumes > 1 || optical < OPAQUE); i++)
        {
            float here = t + (i + 0.5) * stride;
            float4 medium = userMedium(
                p, Voxel(start + here * pace, ray.at(here) + frame.eye, -ray.direction, frame.time));
            if (!isFinite(medium.rgb + medium.a))
                continue;
            float added = min(max(medium.a, 0) * opacity * stride / longest, 1e20),
                  stopped = (1 - sum.a) * (1 - exp(-added));
            optical += added;
            sum += stopped * float4(medium.rgb, 1);
            seenAt += stopped * here;
        }
        if (sum.a > 0)
        {
            Shading s = {};
            s.relative = ray.at(seenAt / sum.a);
            s.position = s.relative + frame.eye;
            s.view = s.face_normal = -ray.direction;
            s.pixel = ray.pixel + 0.5;
            s.time = frame.time;
            s.object_id = frame.objects[item.object].id;
            ray.addSlab(t, end, clamp(throughAtmosphere(sum.rgb / sum.a, s), 0, 6e4), optical, coverage, volumes > 1);
        }
        margin = end < cut ? step / 2 : 0; // samples that end within half a step end together
        passed += optical;
        t = end;
    }
}

[shader("compute")] [numthreads(8, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint2 pixel = arguments.tiles.pixelAt(id.xy, arguments.fragments.firstRow);
    if (any(pixel >= frame.size) || pixel.y - arguments.fragments.firstRow >= arguments.rows)
        return;
    float3 origin = unproject(pixel + 0.5, 1);
    // Lavapipe 26 runs the body once more with no thread active, and still follows the pointers that it loads.
    for (uint row = 0; row < arguments.batch.rows; row++)
        march(PixelRay(pixel, origin, -towardsEye(origin)),
              load<Item>(arguments.batch.itemAt(min(row, arguments.batch.rows - 1))));
}
