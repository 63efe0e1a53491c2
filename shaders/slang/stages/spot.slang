// Shading a point of a triangle that no pixel shows, as bakes and opacity micromaps do.
#include "stages/surface.slang"
import stages.copies;

static const float FOOTPRINT = 1e-3; // of a ray where it lands, as a share of the triangle

struct Spot
{
    uint at, instance, triangle; // `at` is the item's word
    Gradient<float2> weights;    // of the triangle's second and third corners
    bool front;
    float2 pixel;
    DisplacedTree displaced; // where the object's own `displace` puts its triangles; word 0 to ask this shader's

    // Seen from straight above.
    Surface surface()
    {
        Item item = load<Item>(at);
        Placement placement = item.placement(instance);
        Vertex corners[3];
        float3 offsets[3];
        [ForceUnroll] for (int k = 0; k < 3; k++)
        {
            Element e = item.atPlace(3 * triangle + k);
            e.instance = instance;
            corners[k] = fetchVertex(at, e, placement);
            offsets[k] = displacement(at, corners[k], 0);
            if (displaced.word != 0)
                offsets[k] = mul(placement.linear, displaced.corner(triangle, k) - corners[k].local);
            corners[k].relative += offsets[k];
        }
        Gradient<Vertex> vertex = {
            combine(corners[0], corners[1], corners[2], weights.at, 1),
            combine(corners[0], corners[1], corners[2], weights.dx, 0),
            combine(corners[0], corners[1], corners[2], weights.dy, 0),
        };
        float3 u = mul(placement.linear, corners[1].local - corners[0].local) + (offsets[1] - offsets[0]);
        float3 v = mul(placement.linear, corners[2].local - corners[0].local) + (offsets[2] - offsets[0]);
        float3 normal = unit(cross(unit(u), unit(v))) * (front != placement.mirrors() ? 1 : -1);
        Identity identity = { at, instance, triangle, placement.mirrors() };
        Surface result = Surface(identity, vertex, pixel, front, false, float2(0));
        result.s.view = result.s.face_normal = normal;
        result.s.pixel_size = min(length(vertex.dx.relative), length(vertex.dy.relative));
        result.stream.xyz = dot(vertex.at.stream.xyz, vertex.at.stream.xyz) > 1e-12 ? result.stream.xyz : normal;
        return result;
    }

    // What `shade`, times `opacity`, or `albedo` returns for `seen`, which is `surface()` as the caller changed it.
    // `EmulatedQuad.isDiscarded` then says whether it discarded.
    float4 shaded(Surface seen, bool asAlbedo = false)
    {
        UserParameters p = parametersOf(seen.item);
        float4 result = 0;
        for (uint lane = TAKES_DERIVATIVES ? 0 : QUAD_LANES; lane <= QUAD_LANES; lane++)
        {
            Surface each = seen;
#if TAKES_DERIVATIVES
            Spot neighbour = this;
            neighbour.weights.at += lane == 1 ? weights.dx : lane == 2 ? weights.dy : float2(0);
            neighbour.pixel += float2(lane == 1, lane == 2);
            if (lane < QUAD_LANES)
                each = neighbour.surface();
#endif
            EmulatedQuad.start(lane);
            result = asAlbedo ? float4(userAlbedo(each.v, p, each.s), 1) : userShade(each.v, p, each.s);
        }
        return float4(result.rgb, result.a * load<Style>(seen.item.block).opacity);
    }
}
