// Bit i: the vertex may be on the kept side of plane i. Bit 8 + i: it may be on the other, or on the plane.
// Rounding only adds bits, since the draw decides exactly.
import deltaview;

struct Sources { Stream<float3> position; Stream<float4> planes; Stream<uint> pose; }

uint derive(Sources s, Element e)
{
    Object object = frame.objects[s.pose[0]];
    float3 local = s.position[e], world = mul(object.linear(), local) + object.high();
    float3 size = mul(abs(object.linear()), abs(local)) + abs(object.high());
    uint sides = 0xff << s.planes.count & 0xff; // planes that it lacks keep everything
    for (uint i = 0; i < s.planes.count; i++)
    {
        float4 plane = s.planes[i];
        float height = dot(plane, float4(world, 1)), doubt = 2e-6 * dot(abs(plane), float4(size, 1));
        sides |= (uint(height >= -doubt) | uint(height <= doubt) << 8) << i;
    }
    return sides;
}
