// Fetching a vertex and shading a point, for every stage. The includer defines the lists of the shader's
// inputs and textures, and the module `glue` has its functions.
import deltaview;
import glue;
import stages.cells;
import stages.item;

#define DECLARE_INPUT(i, name, swizzle, fallback, kind) \
    [SpecializationConstant] const uint input##i##Layout = 0; \
    [SpecializationConstant] const uint input##i##Role = 0;
FLOAT_INPUTS(DECLARE_INPUT)
INTEGER_INPUTS(DECLARE_INPUT)
#define DECLARE_SLOT(name) [SpecializationConstant] const uint name##Slot = 0;
TEXTURES(DECLARE_SLOT)
#define DECLARE_VARIES(name, fallback) [SpecializationConstant] const bool name##Varies = false;
SPECIALIZED(DECLARE_VARIES)
[SpecializationConstant] const bool IS_CLIPPED = false;
[SpecializationConstant] const bool IS_MASKED = false;

// What is drawn instead of colour, for an AOV or a pick.
[SpecializationConstant] const uint CHANNEL = 0;
static const uint COLOR_CHANNEL = 0, IDENTITY_CHANNEL = 1, ALBEDO_CHANNEL = 2, STREAM_CHANNEL = 3;
[SpecializationConstant] const uint streamLayout = 0;
[SpecializationConstant] const bool STREAM_IS_INTEGER = false;
[SpecializationConstant] const uint STREAM_WORD = 0; // of the item
[SpecializationConstant] const uint STREAM_ROLE = 0;
[SpecializationConstant] const uint STREAM_ABSENT = 0; // an integer stream's value on an item that lacks it

// What happens to an input on its way to `shade`.
static const uint PLAIN = 0, POSITION = 1, NORMAL = 2, DIRECTION = 3, COLOR = 4;

struct Vertex
{
    UserInputs v;
    float3 relative;
    float3 local;
    float4 stream; // for STREAM_CHANNEL, of which one is used
    nointerpolation int4 integers;
}

// What is the same all over one triangle, segment or point.
struct Identity
{
    uint item, instance, element;
    uint mirrored;
}

UserParameters parametersOf(Item item)
{
    UserParameters p = LOAD_PARAMETERS<UserParameters>(item.block + sizeof(Style) / 4);
#define SET_SLOT(name) p.name.specialize(name##Slot);
    TEXTURES(SET_SLOT)
#define SET_DEFAULT(name, fallback) if (!name##Varies) p.name = fallback;
    SPECIALIZED(SET_DEFAULT)
    return p;
}

float4 placed(float4 raw, uint role, Placement placement)
{
    switch (role)
    {
    case POSITION: return float4(placement.apply(raw.xyz) + frame.eye, 1);
    case NORMAL: return float4(placement.normal(raw.xyz), raw.w);
    case DIRECTION: return float4(unit(mul(placement.linear, raw.xyz)), raw.w);
    case COLOR: return float4(toLinear(raw.rgb), raw.a);
    default: return raw;
    }
}

float4 absent(float4 fallback, uint role)
{
    return role == COLOR ? float4(toLinear(fallback.rgb), fallback.a) : fallback;
}

// A place on a face of a volume mesh, with its cell as the `row`, which is where data per cell are read.
Element withCell(uint at, Element e)
{
    e.row = CELLS_WORD != 0 && !IS_WIDE ? CellTables(at).faceCells[e.face] : e.row;
    return e;
}

Vertex fetchVertex(uint at, Element e, Placement placement) { return fetchRows(at, withCell(at, e), placement); }

Vertex fetchRows(uint at, Element e, Placement placement)
{
    Ref<uint> inputs = Ref<uint>(at + sizeof(Item) / 4);
    Vertex vertex;
    vertex.local = fetch<Item>(at).position[e.vertex];
    vertex.relative = placement.apply(vertex.local);
#define FETCH_FLOAT(i, name, swizzle, fallback, role) vertex.v.name = (input##i##Layout == 0 ? absent(fallback, role) \
        : placed(checked<float4>(inputs[i], input##i##Layout)[e], role, placement)).swizzle;
    FLOAT_INPUTS(FETCH_FLOAT)
#define FETCH_INTEGER(i, name, swizzle, fallback, type) vertex.v.name = type((input##i##Layout == 0 ? int4(fallback) \
        : checked<int4>(inputs[i], input##i##Layout)[e]).swizzle);
    INTEGER_INPUTS(FETCH_INTEGER)
    vertex.stream = 0;
    vertex.integers = STREAM_ABSENT;
    if (streamLayout != 0 && STREAM_IS_INTEGER)
        vertex.integers = checked<int4>(fetch<uint>(at + STREAM_WORD), streamLayout)[e];
    else if (streamLayout != 0)
        vertex.stream = placed(checked<float4>(fetch<uint>(at + STREAM_WORD), streamLayout)[e], STREAM_ROLE, placement);
    return vertex;
}

// What the shader's `displace` adds to a vertex of the item at this word.
float3 displacement(uint at, Vertex vertex, uint end)
{
    float3 relative = vertex.relative;
    Placing s = { relative + frame.eye, relative, vertex.local, towardsEye(relative), pixelSize(relative),
                  frame.time, end };
    return userDisplace(vertex.v, parametersOf(fetch<Item>(at)), s);
}

// `a * base + (b - a) * weights.x + (c - a) * weights.y`, which keeps a constant exact. Integers are a's.
Vertex combine(Vertex a, Vertex b, Vertex c, float2 weights, float base)
{
    Vertex result = a;
#define COMBINE(field) \
    result.field = a.field * base + (b.field - a.field) * weights.x + (c.field - a.field) * weights.y;
#define COMBINE_INPUT(i, name, swizzle, fallback, role) COMBINE(v.name)
    FLOAT_INPUTS(COMBINE_INPUT)
    COMBINE(relative) COMBINE(local) COMBINE(stream)
    return result;
}

// An interpolated input as `shade` gets it. A direction that is missing or zero becomes `normal`. That is the
// face's only if it is missing: every varying that a fragment might read slows the raster pipeline.
float4 finished(float4 value, uint role, bool front, float3 normal)
{
    if (role == NORMAL || role == DIRECTION)
    {
        float square = dot(value.xyz, value.xyz);
        return float4(square > 1e-12 ? value.xyz * ((front ? 1 : -1) * rsqrt(square)) : normal, value.w);
    }
    return role == COLOR ? saturate(value) : value; // multisampling extrapolates past a triangle's edge
}

float4 widen(float x) { return float4(x, 0, 0, 1); }
float4 widen(float2 v) { return float4(v, 0, 1); }
float4 widen(float3 v) { return float4(v, 1); }
float4 widen(float4 v) { return v; }

// The corner, end or vertex that is nearest to a point of one triangle, segment, point or section.
Element nearestTo(float3 local, Identity of, bool round)
{
    Item item = fetch<Item>(of.item);
    Element e = Element(of.element, of.element, 0, 0, 0);
    if (CELLS_WORD != 0 && isSection(of.element))
    {
        float least = 3e38;
        e.row = cellOf(of.element);
        for (uint k = 0; k < CELL_WIDTH; k++)
        {
            int vertex = CellTables(of.item).vertex(e.row, k);
            float away = vertex < 0 ? 3e38 : distance(item.position[vertex], local);
            e.vertex = away < least || k == 0 ? vertex : e.vertex;
            least = min(least, away);
        }
    }
    else if (!round)
    {
        uint3 corners = Ref<uint3>(item.elements.word)[of.element];
        float3 a = item.position[corners.x] - local, b = item.position[corners.y] - local,
               c = item.position[corners.z] - local;
        float3 normal = cross(unit(b - a), unit(c - a));
        float3 weights = float3(dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal));
        uint corner = weights.x == largest(weights) ? 0 : weights.y >= weights.z ? 1 : 2;
        e = withCell(of.item, item.atPlace(3 * of.element + corner));
    }
    else if (elementsLayout != 0)
    {
        uint2 ends = Ref<uint2>(item.elements.word)[of.element];
        e.vertex = distance(item.position[ends.x], local) <= distance(item.position[ends.y], local) ? ends.x : ends.y;
    }
    e.instance = of.instance;
    return e;
}

// One shaded point of a surface, a line or a point.
struct Surface
{
    Identity identity;
    Item item;
    UserInputs v;
    Shading s;
    float4 stream;
    int4 integers;

    // `offset` is as in `Shading`. Lines and points without normals are shaded as tubes and balls.
    __init(Identity of, Gradient<Vertex> vertex, float2 pixel, bool front, bool round, float2 offset)
    {
        Vertex at = vertex.at;
        identity = of;
        item = fetch<Item>(of.item);
        s.relative = at.relative;
        s.position = at.relative + frame.eye;
        s.view = towardsEye(at.relative);
        float3 across = unit(cross(unit(vertex.dy.relative), unit(vertex.dx.relative)));
        s.face_normal = round
            ? offset.x * frame.right - offset.y * frame.up + sqrt(saturate(1 - dot(offset, offset))) * s.view
            : dot(across, s.view) < 0 ? -across : across;
        s.local = { at.local, vertex.dx.local, vertex.dy.local };
        s.uv = s.uv1 = { float2(0), float2(0), float2(0) };
#define SET_UV(name) s.name = { at.v.name, vertex.dx.v.name, vertex.dy.v.name };
        UV_INPUTS(SET_UV)
        s.pixel = pixel;
        s.offset = offset;
        s.pixel_size = pixelSize(at.relative);
        s.time = frame.time;
        s.object_id = frame.objects[item.object].id;
        s.front = front;
        s.mirrored = of.mirrored != 0;
        v = at.v;
#define FETCH_NEAREST(i, name, swizzle, fallback, role) if (input##i##Layout != 0) v.name = placed(checked<float4>( \
            fetch<uint>(of.item + sizeof(Item) / 4 + i), input##i##Layout)[nearestTo(at.local, of, round)], \
            role, item.placement(of.instance)).swizzle;
        NEAREST_INPUTS(FETCH_NEAREST)
#define FINISH(i, name, swizzle, fallback, role) v.name = finished( \
            input##i##Layout == 0 ? absent(fallback, role) : widen(v.name), role, front, \
            input##i##Layout == 0 ? s.face_normal : -frame.forward).swizzle;
        FLOAT_INPUTS(FINISH)
#define FINISH_INTEGER(i, name, swizzle, fallback, type) \
            if (input##i##Layout == 0) v.name = type(int4(fallback).swizzle);
        INTEGER_INPUTS(FINISH_INTEGER)
#define SET_SLOPE(name, axis, input) v.name = vertex.axis.v.input;
        SLOPE_INPUTS(SET_SLOPE)
        stream = finished(streamLayout == 0 ? 0 : at.stream, STREAM_ROLE, front, s.face_normal);
        integers = at.integers;
    }

    // Linear, with straight alpha, and finite in 16 bits.
    float4 color()
    {
        float4 result = userShade(v, parametersOf(item), s);
        result = float4(throughAtmosphere(result.rgb, s), result.a * fetch<Style>(item.block).opacity);
        return isFinite(result.rgb + result.a) ? float4(clamp(result.rgb, 0, 6e4), saturate(result.a))
                                               : float4(0, 0, 0, 1);
    }

    bool cutAway()
    {
#ifndef DRAWS_FACES
        if (IS_CLIPPED && item.planes.cut(s.relative, planeOf(identity.element)))
            return true;
#endif
        return !drawsSide(s.front) || coveredSamples == 0;
    }

    // Given its `color`, since each call of that is compiled in full.
    bool isMaskedOut(float alpha) { return IS_MASKED && alpha < fetch<Style>(item.block).alpha_cutoff; }

    // `depth` is what is stored for it. Lines, points and what is biased are drawn nearer than they are. Their
    // identity says by how much along the view axis, as a float whose last byte is the item's order.
    uint4 channel(float depth)
    {
        if (CHANNEL == IDENTITY_CHANNEL)
        {
            float lift = IS_WIDE || IS_BIASED ? dot(s.relative - unproject(s.pixel, depth), frame.forward) : 0;
            uint instance = instancePositionLayout != 0 ? identity.instance : ~0u;
            return uint4(s.object_id, instance, identity.element, asuint(lift) & ~0xffu | item.order);
        }
        if (CHANNEL == ALBEDO_CHANNEL)
            return asuint(float4(userAlbedo(v, parametersOf(item), s), 1));
        return STREAM_IS_INTEGER ? asuint(integers) : asuint(stream);
    }
}
