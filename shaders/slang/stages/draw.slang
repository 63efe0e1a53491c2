// A shader in the raster pipeline. The includer defines DRAWS_FACES, _EDGES, _POINTS or _VECTORS;
// DRAWS_SECTIONS too, if its items have them; and DRAWS_CAPS, if those are of a mesh and not of cells.
//
// Vertices are pulled from the heap. Lines and points are capsules, cut out of a quad or a triangle.
#include "stages/surface.slang"
import stages.cells;
import stages.capsules;
import stages.samples;
import stages.tiles;
import stages.fragments;
#include "stages/opaque.slang"
#ifdef DRAWS_SECTIONS
#include "stages/section.slang"
#endif

struct Arguments
{
    Opaque opaque;
    Tiles tiles;
    Fragments fragments;
    Segment* segments; // one for each node of the pool
    InstanceRange* ranges;
    Batch batch;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool INDEXED = false;
[SpecializationConstant] const bool IS_BLENDED = false;
[SpecializationConstant] const bool DISCARDS = false; // so `shade` must run even where its colour is not needed
[SpecializationConstant] const bool SHOWS_THROUGH = false; // the draw for `hidden_opacity`

struct Varyings
{
    float4 position : SV_Position;
    Vertex vertex;
    // Past four numbers in all, the varyings that are read slow the rasteriser by a third, so these are packed:
    nointerpolation uint3 identity; // twice the draw's number, and 1 if it is mirrored; the instance; the element
#ifndef DRAWS_FACES
    nointerpolation float4 ends; // in pixels
    nointerpolation float2 radii;
#endif
#ifdef DRAWS_EDGES
    // A translucent segment leaves to the next one the samples that both cover, so a dense line makes few fragments.
    // A loop's last segment leaves them to its first, unless the loop is so small that its opposite side covers them
    // too.
    nointerpolation float4 nextEnds, oppositeEnds, otherRadii;
    nointerpolation uint2 vertices; // as `Segment.ends`, which settle all other joints
#endif
}

Vertex displaced(uint at, Element e, Placement placement, uint end)
{
    Vertex vertex = fetchVertex(at, e, placement);
    vertex.relative += displacement(at, vertex, end);
    return vertex;
}

static const float4 NOWHERE = float4(0, 0, -1, 1);

#ifdef DRAWS_FACES

Varyings assemble(uint draw, uint id, uint instance)
{
    uint at = arguments.batch.selectDraw(draw);
    Item item = load<Item>(at);
    Placement placement = item.placement(instance);
    uint element;
    Vertex vertex = {};
    bool gap;
#ifdef DRAWS_SECTIONS
    if (id / 3 >= item.drawn)
        gap = !sectionCorner(at, instance, placement, id / 3 - item.drawn, id % 3, vertex, element);
    else
#endif
    {
        element = INDEXED ? 0 : item.element(id / 3);
        Element e = INDEXED ? Element(id, id, 0, 0, 0) : item.atPlace(3 * element + id % 3);
        e.instance = instance;
        vertex = displaced(at, e, placement, 0);
        gap = false;
    }
    float4 clip = IS_BIASED ? nearer(vertex.relative, load<Style>(item.block).depth_bias) : toClip(vertex.relative);
    gap = gap || instancePositionLayout != 0 && !isFinite(vertex.relative);
    return { gap ? NOWHERE : clip, vertex, uint3(2 * draw + uint(placement.mirrors()), instance, element) };
}

#else

uint2 endsOf(Item item, uint nth) { return Ref<uint2>(item.elements.word)[item.element(nth)]; }

// Of the `nth` segment that an item draws.
Capsule capsuleOf(uint at, Placement placement, uint instance, uint nth)
{
    Item item = load<Item>(at);
    Element first = Element(item.element(nth), endsOf(item, nth).x, 0, 0, instance), second = first;
    second.vertex = endsOf(item, nth).y;
    float2 span, sizes = float2(item.sizeAt(first), item.sizeAt(second));
    return Capsule.between(item, displaced(at, first, placement, 0).relative,
                           displaced(at, second, placement, 1).relative, sizes, span);
}

Varyings assemble(uint draw, uint id, uint instance)
{
    uint at = arguments.batch.selectDraw(draw);
    Item item = load<Item>(at);
    Placement placement = item.placement(instance);
    Style style = load<Style>(item.block);
#if defined(DRAWS_POINTS)
    uint element = id / 3;
    Element first = Element(element, element, 0, 0, 0), second = first;
    float2 corner = id % 3 == 0 ? float2(2, 0) : float2(-1, id % 3 == 1 ? 1.7321 : -1.7321);
#else
    float2 corner = float2(0x16 >> id % 6 & 1, 0x34 >> id % 6 & 1) * 2 - 1;
#if defined(DRAWS_EDGES)
    bool isOwn = !HAS_SECTIONS || id / 6 < item.drawn;
    uint element = item.element(isOwn ? id / 6 : 0);
    Element first = Element(element, item.elements[2 * element], 0, 0, 0),
            second = Element(element, item.elements[2 * element + 1], 0, 0, 0);
#else
    uint element = elementsLayout != 0 ? item.element(id / 18) : id / 6;
    Element first = elementsLayout != 0 ? item.atPlace(3 * element + id / 6 % 3) : Element(0, element, 0, 0, 0),
            second = first;
#endif
#endif
    first.instance = second.instance = instance;
    Vertex a = displaced(at, first, placement, 0);
#ifdef DRAWS_POINTS
    Vertex b = a;
#else
    Vertex b = displaced(at, second, placement, 1);
#endif
    float2 sizes = float2(item.sizeAt(first), item.sizeAt(second));
    uint2 vertices = uint2(first.vertex, second.vertex);
#ifdef DRAWS_SECTIONS
    if (!isOwn)
        sizes *= float(sectionEnds(at, instance, placement, id / 6 - item.drawn, a, b, element, vertices));
    else // what is left of an edge that is cut ends on the section
        vertices = select(bool2(item.planes.cut(a.relative), item.planes.cut(b.relative)),
                          crossingNumber(vertices), vertices);
#endif
    float2 span;
    Capsule capsule = Capsule.between(item, a.relative, b.relative, sizes, span);

    Varyings result = {};
    result.vertex = combine(a, b, b, float2(corner.x < 0 ? span.x : span.y, 0), 1);
    result.identity = uint3(2 * draw, instance, element);
    result.ends = capsule.ends;
    result.radii = capsule.radii;
#if defined(DRAWS_POINTS)
    result.radii = pointRadius(item.width(sizes.x, a.relative));
#elif defined(DRAWS_EDGES)
    result.vertices = uint2(min(vertices.x, vertices.y), max(vertices.x, vertices.y)) + instance * 0x85ebca6b;
    if ((IS_BLENDED || SHOWS_THROUGH) && isOwn)
    {
        uint nth = id / 6, back = first.vertex - second.vertex;
        bool closes = back > 1 && back <= nth && endsOf(item, nth - back).x == second.vertex;
        uint2 after = endsOf(item, min(nth + 1, item.drawn - 1));
        bool continues = nth + 1 < item.drawn && any(after == first.vertex || after == second.vertex);
        Capsule next = closes || continues ? capsuleOf(at, placement, instance, closes ? nth - back : nth + 1)
                                           : Capsule.none();
        Capsule opposite = closes ? capsuleOf(at, placement, instance, nth - back / 2) : Capsule.none();
        result.nextEnds = next.ends;
        result.oppositeEnds = opposite.ends;
        result.otherRadii = float4(next.radii, opposite.radii);
    }
#endif
    float radius = max(result.radii.x, result.radii.y);
    float2 axis = result.ends.zw - result.ends.xy;
    axis = dot(axis, axis) > 1e-6 ? normalize(axis) : float2(1, 0);
    result.position = nearer(result.vertex.relative, style.depth_bias + radius);
    result.position.xy += (corner.x * axis + corner.y * float2(-axis.y, axis.x)) * (radius + 0.01) * 2 / frame.size
        * result.position.w;
    result.position = capsule.isDrawn ? result.position : NOWHERE;
    return result;
}

#endif

[shader("vertex")]
Varyings vertexMain(uint id: SV_VulkanVertexID, uint instance: SV_VulkanInstanceID,
                    uint first: SV_StartInstanceLocation)
{
    // The first instance's number is that of the draw or, where there are instances, of its range of them.
    InstanceRange range = instancePositionLayout != 0 ? arguments.ranges[first] : InstanceRange(instance, 0);
    return assemble(range.draw, id, instancePositionLayout != 0 ? range.first + instance - first : 0);
}

struct Clipped
{
    Varyings varyings;
    float heights[MOST_PLANES] : SV_ClipDistance;
}

// The rasteriser cuts faces sample by sample. A fragment's centre may lie far beyond one that is seen edge-on.
[shader("vertex")]
Clipped clippedMain(uint id: SV_VulkanVertexID, uint instance: SV_VulkanInstanceID,
                    uint first: SV_StartInstanceLocation)
{
    Clipped result;
    result.varyings = vertexMain(id, instance, first);
    uint3 identity = result.varyings.identity;
    Planes planes = load<Item>(arguments.batch.selectDraw(identity.x / 2)).planes;
    [ForceUnroll] for (uint i = 0; i < MOST_PLANES; i++)
        result.heights[i] = i < planes.count && i != planeOf(identity.z)
            ? planes[i].height(result.varyings.vertex.relative)
            : 1;
    return result;
}

// With many views, each is drawn into its own layer.
struct Layered<T>
{
    T inner;
    uint layer : SV_RenderTargetArrayIndex;
}

[shader("vertex")]
Layered<Varyings> vertexLayered(uint id: SV_VulkanVertexID, uint instance: SV_VulkanInstanceID,
                                uint first: SV_StartInstanceLocation)
{
    Varyings varyings = vertexMain(id, instance, first);
    return { varyings, viewIndex() };
}

[shader("vertex")]
Layered<Clipped> clippedLayered(uint id: SV_VulkanVertexID, uint instance: SV_VulkanInstanceID,
                                uint first: SV_StartInstanceLocation)
{
    Clipped clipped = clippedMain(id, instance, first);
    return { clipped, viewIndex() };
}

struct Fragment
{
    Varyings input;
    bool facing : SV_IsFrontFace;

    // The samples that it covers, of those that the rasteriser gave it.
    uint coverage()
    {
#ifdef DRAWS_FACES
        return coveredSamples;
#else
        uint mask = 0;
        for (uint sample = 0; sample < SAMPLES; sample++)
        {
            float2 point = input.position.xy + sampleOffset(sample);
            bool covers = Capsule(input.ends, input.radii).covers(point);
#ifdef DRAWS_EDGES
            if (IS_BLENDED || SHOWS_THROUGH)
                covers = covers && (!Capsule(input.nextEnds, input.otherRadii.xy).covers(point)
                                    || Capsule(input.oppositeEnds, input.otherRadii.zw).covers(point));
#endif
            mask |= covers ? 1u << sample : 0;
        }
        return mask;
#endif
    }

    Surface surface()
    {
        Gradient<Vertex> vertex = { input.vertex, input.vertex, input.vertex };
#define DIFFERENTIATE(field) vertex.dx.field = ddx(input.vertex.field); vertex.dy.field = ddy(input.vertex.field);
#define DIFFERENTIATE_UV(name) DIFFERENTIATE(v.name)
#define DIFFERENTIATE_INPUT(name, axis, of) DIFFERENTIATE(v.of)
        DIFFERENTIATE(relative) DIFFERENTIATE(local) UV_INPUTS(DIFFERENTIATE_UV) SLOPE_INPUTS(DIFFERENTIATE_INPUT)
        Identity identity = { arguments.batch.selectDraw(input.identity.x / 2), input.identity.y, input.identity.z,
                              input.identity.x % 2 };
#ifdef DRAWS_FACES
#ifdef DRAWS_CAPS
        if (isSection(identity.element))
            identity.element = fillCap(identity, vertex);
#endif
        Surface result = Surface(identity, vertex, input.position.xy, facing != (identity.mirrored != 0), false,
                                 float2(0));
        result.identity.element = input.identity.z;
        return result;
#else
        float2 offset = Capsule(input.ends, input.radii).fromAxis(input.position.xy);
        return Surface(identity, vertex, input.position.xy, true, true, offset / max(length(offset), 1));
#endif
    }
}

struct Output<T>
{
    T value : SV_Target;
#if !defined(DRAWS_FACES) || defined(DRAWS_CAPS)
    uint coverage : SV_Coverage;
#endif

    __init(T result, Fragment fragment)
    {
        value = result;
#if !defined(DRAWS_FACES) || defined(DRAWS_CAPS)
        coverage = fragment.coverage();
#endif
    }
}

[shader("fragment")]
Output<float4> colorMain(Fragment fragment)
{
    if (!arguments.tiles.holds(uint2(fragment.input.position.xy)))
        return Output<float4>(0, fragment);
    Surface surface = fragment.surface();
    if (surface.cutAway())
        discard;
    float4 color = surface.color();
    if (surface.isMaskedOut(color.a))
        discard;
    return Output<float4>(float4(color.rgb, 1) * (IS_BLENDED ? color.a : 1), fragment);
}

[shader("fragment")]
Output<uint4> channelMain(Fragment fragment)
{
    Surface surface = fragment.surface();
    if (surface.cutAway() || ((IS_MASKED || DISCARDS) && surface.isMaskedOut(surface.color().a)))
        discard;
    return Output<uint4>(surface.channel(fragment.input.position.z), fragment);
}

// What is translucent blocks that part of a shadow map's texels, which its filter then averages.
[shader("fragment")]
void shadowMain(Fragment fragment)
{
    Surface surface = fragment.surface();
    uint2 texel = uint2(fragment.input.position.xy);
    float threshold = (2 * ((texel.x ^ texel.y) & 1) + (texel.y & 1) + 0.5) / 4, alpha = surface.color().a;
    if (surface.cutAway() || surface.isMaskedOut(alpha) || (IS_BLENDED && alpha < threshold))
        discard;
}

// Adds to the A-buffer the samples that are in front of what is opaque or, if it shows through, behind it.
[shader("fragment")]
void layerMain(Fragment fragment, uint rasterized: SV_Coverage)
{
    float3 point = fragment.input.position.xyz;
    if (!arguments.tiles.holds(uint2(point.xy)))
        return;
    float2 slope = float2(ddx(point.z), ddy(point.z));
    Surface surface = fragment.surface();
    uint coverage = rasterized & fragment.coverage();
    for (uint sample = 0; sample < SAMPLES; sample++)
    {
        float opaque = arguments.opaque.depth(uint2(point.xy), sample);
        if ((point.z + dot(slope, sampleOffset(sample)) < opaque * (1 - 1e-6)) != SHOWS_THROUGH)
            coverage &= ~(1u << sample);
    }
    coverage &= (1u << SAMPLES) - 1;
    if (coverage == 0 || surface.cutAway())
        return;
    float4 color = surface.color();
    if (surface.isMaskedOut(color.a))
        return;
    color.a = (IS_BLENDED ? color.a : 1) * (SHOWS_THROUGH ? load<Style>(surface.item.block).hidden_opacity : 1);
    if (TINTS) // the air in front is already in the colour of what shows through
    {
        color.rgb -= transmittedTint * throughAtmosphere(0, surface.s);
        coverage |= packTint(transmittedTint);
    }
    if (color.a <= 0)
        return;
    uint order = surface.s.object_id << 8 | surface.item.order;
    uint node = arguments.fragments.add(uint2(point.xy), point.z, slope, color, coverage, order);
#ifdef DRAWS_EDGES
    uint list = arguments.fragments.listOf(uint2(point.xy));
    if (node < arguments.fragments.capacity)
        arguments.segments[node] = Segment(fragment.input.vertices, list, coverage & 0xff);
#endif
}
