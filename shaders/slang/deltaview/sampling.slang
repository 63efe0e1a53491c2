// Random numbers that depend on nothing but their seeds, and directions made from them.
import deltaview.math;

// A permuted congruential generator.
struct Random
{
    uint state;

    __init(uint2 place, uint seed) { state = mixed(place.x + mixed(place.y + mixed(seed))); }

    // From 0 to below 1.
    [mutating] float next()
    {
        state = advanced(state);
        return float(permuted(state) >> 8) / (1 << 24);
    }

    [mutating] float2 pair()
    {
        float first = next();
        return float2(first, next());
    }

    static uint mixed(uint bits) { return permuted(advanced(bits)); }
    static uint advanced(uint bits) { return bits * 747796405u + 2891336453u; }
    static uint permuted(uint bits)
    {
        bits = (bits >> (bits >> 28) + 4 ^ bits) * 277803737u;
        return bits >> 22 ^ bits;
    }
}

// A point in the nth of `count` cells of equal area that tile the unit square. Besides lowering noise, this
// keeps neighbouring threads' rays nearly parallel, so that they read the same parts of a BVH.
float2 stratified(uint nth, uint count, float2 random)
{
    uint columns = uint(ceil(sqrt(float(count)))), first = nth - nth % columns, cells = min(columns, count - first);
    return float2((first + random.x * cells) / count, (nth - first + random.y) / cells);
}

// The unit vector at an angle to `axis` that has this cosine, and `turn` of a full turn around it.
float3 aroundAxis(float3 axis, float cosine, float turn)
{
    float3 side = perpendicular(axis);
    float angle = 2 * PI * turn;
    return cosine * axis + sqrt(saturate(1 - cosine * cosine)) * (cos(angle) * side + sin(angle) * cross(axis, side));
}

// Maps the unit square to the half sphere above `normal`, as densely as a matte surface gathers light.
float3 cosineDirection(float3 normal, float2 random)
{
    return aroundAxis(normal, sqrt(saturate(1 - random.x)), random.y);
}

// Maps the unit square evenly to the directions within an angle of `axis` that has this cosine.
float3 coneDirection(float3 axis, float cosine, float2 random)
{
    return aroundAxis(axis, lerp(1, cosine, random.x), random.y);
}
