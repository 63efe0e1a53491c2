// Rays against the scene's triangles, on any device and in any stage: `import deltaview.trace;`.
//
// The engine keeps a BVH while a shader or a pass that calls these is in use.
import deltaview.bvh;
import deltaview.frame;
import deltaview.interior;
import deltaview.masks;
import deltaview.math;
import deltaview.shading;
__exported import deltaview.sampling;

// Only code that traces keeps this, which is how `Module.traces` knows.
[SpecializationConstant] const bool TRACES_RAYS = true;
[SpecializationConstant] const bool MEETS_MASKS = true; // their code slows all rays, so it goes while there are none
[SpecializationConstant] const bool MEETS_CAPS = true;  // likewise

static const float UNLIMITED = 1e30;
static const uint EVERY_OBJECT = 0xffffffff;
static const float CLEARED_PIXELS = 1e-3;

struct Ray
{
    float3 origin; // relative to the eye, like `Shading.relative`
    float3 direction;
    float reach = UNLIMITED; // in lengths of `direction`
    uint only = 0;           // the id of the one object that it can hit, which is then solid
    uint ignored = 0;        // the id of an object that it passes through
    uint solid = 0;          // the id of an object that stops it however translucent that is, or EVERY_OBJECT
}

struct Hit
{
    uint object_id = 0; // 0 if nothing was hit
    uint instance = 0;
    uint triangle = 0;
    uint item = 0;         // the render item's place in the heap
    float distance = 0;    // the ray's reach if nothing was hit
    float2 weights = 0;    // of the triangle's second and third corners
    float3 face_normal = 0; // in the world, on the ray's side
    bool front = false;
    bool on_cut = false; // on a cap or a section. `triangle` and `weights` are then of the surface beside it.

    property bool found { get { return object_id != 0; } }
}

// How far a ray must start from a surface for rounding not to put it on the other side.
float clearance(Shading s)
{
    float localPixel = min(length(s.local.dx), length(s.local.dy));
    float fromZero = localPixel > 0 ? largest(abs(s.local.at)) * (s.pixel_size / localPixel) : 0;
    return 4 * ROUNDING * (largest(abs(s.relative)) + fromZero) + CLEARED_PIXELS * s.pixel_size;
}

// A ray from the shaded point, on whichever side of the surface `direction` points to.
Ray leaving(Shading s, float3 direction, float reach = UNLIMITED)
{
    float side = dot(direction, s.face_normal) < 0 ? -1 : 1;
    return Ray(s.relative + s.face_normal * (side * clearance(s)), direction, reach);
}

Hit closestHit(Ray ray) { return trace(ray, true); }

bool anyHit(Ray ray) { return trace(ray, false).found; }

// A direction about `normal`, likelier by its cosine. One that a smoothed normal would send into the
// surface is mirrored out of it.
float3 scattered(Shading s, float3 normal, float2 random)
{
    float3 direction = cosineDirection(normal, random);
    return dot(direction, s.face_normal) * dot(normal, s.face_normal) < 0 ? reflect(direction, s.face_normal)
                                                                          : direction;
}

// The share of the sky above `normal`, weighted by cosine, that is open for `reach`: 1 is open and 0 enclosed.
// Each frame of a progressive picture takes other rays.
float occlusion(Shading s, float3 normal, uint rays, float reach = UNLIMITED)
{
    Random random = Random(uint2(s.pixel), frame.sampleIndex);
    uint open = 0;
    for (uint i = 0; i < rays; i++)
        open += uint(!anyHit(leaving(s, scattered(s, normal, stratified(i, rays, random.pair())), reach)));
    return float(open) / max(rays, 1);
}

[ForceInline] Hit trace(Ray ray, bool closest)
{
    Hit hit = {};
    hit.distance = min(ray.reach, UNLIMITED);
    if (!TRACES_RAYS || frame.bvh == 0 || !isFinite(hit.distance))
        return hit;
    Tree scene = load<Tree>(frame.bvh);
    Walk walk = Walk(scene, ray.origin + frame.eye, ray.direction);
    while (walk.next(hit.distance, closest))
    {
        traceEntry(Ref<Entry>(scene.levels[0]).address(walk.row), ray, closest, hit);
        if (!closest && hit.found)
            break;
    }
    return hit;
}

[ForceInline] void traceEntry(Entry* entry, Ray ray, bool closest, inout Hit hit)
{
    Object owner = frame.objects[entry.object];
    if (ray.only != 0 ? owner.id != ray.only : owner.id == ray.ignored)
        return;
    float3 origin = mul(entry.inverse, ray.origin - owner.from(frame.eye, frame.eyeLow) - entry.offset);
    float3 direction = mul(entry.inverse, ray.direction);
    Walk walk = Walk(entry.tree, origin, direction);
    uint leaves = walk.levels[0];
    while (walk.next(hit.distance, closest))
    {
        Crossings crossings = Crossings(leaves + walk.row * Leaf.WORDS, origin, direction);
        for (uint lanes = crossings.within(hit.distance); lanes != 0; lanes &= lanes - 1)
        {
            uint lane = firstbitlow(lanes);
            Hit candidate = crossings.hit(lane);
            candidate.object_id = owner.id;
            candidate.instance = entry.instance;
            candidate.item = entry.item;
            candidate.triangle = entry.order[min(FAN * walk.row + lane, entry.triangles - 1)];
            if ((!closest || precedes(candidate, hit)) && isDrawn(entry, candidate, ray))
            {
                hit = candidate;
                hit.face_normal = unit(mul(hit.face_normal, entry.inverse));
            }
        }
        if (!closest && hit.found)
            break;
    }
    if (MEETS_CAPS && entry.capped != 0 && (closest || !hit.found))
        traceCaps(entry, ray, origin, direction, hit);
}

// The planes keep one stretch of a ray, and a cap is at an end of that if the end is inside the surface.
// The sections of cells fill their boundary just so. `origin` and `direction` are in the shape's space.
void traceCaps(Entry* entry, Ray ray, float3 origin, float3 direction, inout Hit hit)
{
    Planes planes = entry.planes;
    float2 kept = float2(0, UNLIMITED);
    uint2 ends = MOST_PLANES;
    for (uint i = 0; i < planes.count; i++)
    {
        float height = planes[i].height(ray.origin), rate = dot(planes[i].normal, ray.direction);
        float distance = rate != 0 ? -height / rate : height < 0 ? UNLIMITED : 0;
        if (rate >= 0 ? distance > kept.x : distance < kept.y)
        {
            kept = rate >= 0 ? float2(distance, kept.y) : float2(kept.x, distance);
            ends = rate >= 0 ? uint2(i, ends.y) : uint2(ends.x, i);
        }
    }
    float size = largest(entry.bounds.greatest - entry.bounds.least);
    for (uint end = 0; end < 2 && kept.x < kept.y; end++)
    {
        uint index = end == 0 ? ends.x : ends.y;
        float distance = end == 0 ? kept.x : kept.y;
        if (index == MOST_PLANES || distance > hit.distance)
            continue;
        Plane plane = planes[index];
        float3 normal = unit(plane.normal), span = abs(ray.origin - relativeTo(plane.anchor, 0)) + size;
        if (abs(plane.height(ray.origin)) <= 2 * ROUNDING * dot(abs(plane.normal), span))
            continue; // it starts on this plane
        float3 points[1] = { origin + distance * direction + mul(entry.inverse, normal * (KEPT_SIDE * size)) };
        Interior interior = Interior.of(entry.tree, entry.triangles, points[0], float3(0), points, 1);
        Hit candidate = { frame.objects[entry.object].id, entry.instance, entry.order[interior.nearer.place],
                          entry.item, distance, interior.nearer.weights, end == 0 ? -normal : normal, end == 0, true };
        if (interior.inside != 0 && precedes(candidate, hit) && stops(entry, candidate, ray))
            hit = candidate;
    }
}

// Ties go to what is drawn last, so that no result depends on the shape of a tree.
bool precedes(Hit a, Hit b)
{
    return a.distance != b.distance ? a.distance < b.distance
         : a.object_id != b.object_id ? a.object_id > b.object_id
         : a.instance != b.instance ? a.instance > b.instance : a.triangle > b.triangle;
}

// A translucent surface stops the share of rays that is its opacity. Chance follows from the ray and from how far it
// has come, so that a layer counts once where triangles share an edge or lie back to back.
bool stops(Entry* entry, Hit hit, Ray ray)
{
    if (!MEETS_MASKS || (entry.mask | entry.micromap) == 0)
        return true;
    float opacity = entry.mask != 0
        ? MaskedPoint(hit.item, hit.instance, hit.triangle, hit.weights).opacityBy(entry.mask)
        : load<Micromap>(entry.micromap).opacity(hit.triangle, hit.weights);
    if (ray.only != 0 || ray.solid == hit.object_id || ray.solid == EVERY_OBJECT)
        return opacity != CUT_OUT;
    uint3 bits = 31 * asuint(ray.origin) + asuint(ray.direction);
    uint seed = Random.mixed(bits.z + Random.mixed(frame.sampleIndex)) + (asuint(hit.distance) >> 8);
    Random random = Random(bits.xy, seed);
    return random.next() < opacity;
}

bool isDrawn(Entry* entry, Hit hit, Ray ray)
{
    Ref<uint> subset = entry.subset;
    if (subset.word != 0)
        if (subset[search(subset, entry.subsetCount, 1, hit.triangle)] != hit.triangle)
            return false;
    if (!stops(entry, hit, ray))
        return false;
    if (entry.planes.word == 0)
        return true;
    return !entry.planes.cut(ray.origin + hit.distance * ray.direction);
}

// Where a ray meets a leaf's triangles. Those that share an edge compute one number for it, with opposite
// signs, so no ray slips between them.
struct Crossings
{
    float4 u, v, w; // unscaled weights of the corners
    float4 distance;
    Points normal;

    __init(uint leaf, float3 origin, float3 direction)
    {
        Points a = Points.at(leaf, 0).minus(origin), b = Points.at(leaf, 1).minus(origin),
               c = Points.at(leaf, 2).minus(origin);
        u = c.minus(b).crossed(c.plus(b)).dotted(direction);
        v = a.minus(c).crossed(a.plus(c)).dotted(direction);
        w = b.minus(a).crossed(b.plus(a)).dotted(direction);
        normal = b.minus(a).crossed(c.minus(b));
        // A ray that starts on a triangle, to within the rounding of its corners, does not hit it.
        float4 height = normal.dotted(a);
        distance = select(abs(height) > 2 * ROUNDING * normal.size() * a.size(), height / normal.dotted(direction), 0);
    }

    uint within(float reach)
    {
        float4 slack = ROUNDING * abs(u + v + w);
        uint inside = bitsOf(min(u, min(v, w)) >= -slack) | bitsOf(max(u, max(v, w)) <= slack);
        return inside & bitsOf(slack > 0) & bitsOf(distance > 0) & bitsOf(distance <= reach);
    }

    Hit hit(uint lane)
    {
        float sum = u[lane] + v[lane] + w[lane];
        Hit hit = {};
        hit.distance = distance[lane];
        hit.weights = float2(v[lane], w[lane]) / sum;
        hit.front = sum > 0;
        hit.face_normal = hit.front ? normal[lane] : -normal[lane];
        return hit;
    }
}
