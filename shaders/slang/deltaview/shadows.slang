// Reading the shadow map, which holds reverse depths.
import deltaview.frame;
import deltaview.lights;
import deltaview.shading;

[SpecializationConstant] const bool HAS_SHADOWS = false;
[vk::binding(14)] Sampler2D shadowMap;

// The filter reaches two texels each way, so the point is lifted clear of its own surface over that reach.
static const float LIFT = 0.7, SLOPED_LIFT = 2.6;
static const float CLOSE_UP_BORDER = 6; // texels that only the lift and the filter reach

// The depth at a place, from -1 to 1, of the face of the map that has this corner and side. 0 is empty.
float shadowDepth(float2 corner, float side, float2 place)
{
    float2 texels;
    shadowMap.GetDimensions(texels.x, texels.y);
    return shadowMap.SampleLevel((floor(corner + (place * 0.5 + 0.5) * side) + 0.5) / texels, 0).x;
}

// The part of a light that reaches the shaded point, which sees it in `direction`.
float unshadowed(Shading s, uint light, float3 direction)
{
    let map = frame.lighting.shadows[light];
    float3x3 axes = float3x3(map.x, map.y, map.z);
    float3 from = s.relative - relativeTo(map.high, map.low), p = mul(axes, from);
    float distance = map.kind == PARALLEL_SHADOW ? 1
                   : map.kind == CONE_SHADOW ? p.z : max(abs(p.x), max(abs(p.y), abs(p.z)));
    float texel = 2 * distance / (map.side * length(map.x)), facing = dot(s.face_normal, direction);
    float reach = LIFT + SLOPED_LIFT * sqrt(saturate(1 - facing * facing));
    float3 lift = mul(axes, s.face_normal * ((facing < 0 ? -texel : texel) * reach));

    float2 corner = float2(map.left, map.top), close = (p.xy - map.middle) * map.zoom;
    if (map.zoom > 0 && all(abs(close) < 1 - 2 * CLOSE_UP_BORDER / map.side))
    {
        p = float3(close + lift.xy, p.z + lift.z / map.zoom);
        corner = map.closeUp;
    }
    else
        p += lift;
    if (map.kind == CUBE_SHADOW) // faces overlap by what the filter needs
    {
        float3 size = abs(p);
        uint axis = size.x >= max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
        p = axis == 0 ? p.yzx : axis == 1 ? p.zxy : p;
        corner += map.side * float2(axis, p.z < 0 ? 1 : 0);
        p = float3(p.xy * (1 - 6 / map.side), abs(p.z));
    }
    float3 seen = map.kind == PARALLEL_SHADOW ? float3(p.xy, max(0.5 - p.z, 0)) : float3(p.xy, map.near) / p.z;
    if (!(seen.z >= 0 && all(abs(seen.xy) < 1 - 4 / map.side)))
        return 1;

    // A tent filter over 4 by 4 texels, gathered in quarters.
    float2 at = corner + (seen.xy * 0.5 + 0.5) * map.side - 0.5, within = frac(at), texels;
    shadowMap.GetDimensions(texels.x, texels.y);
    float4 across = float4(1 - within.x, 2 - within.x, 1 + within.x, within.x);
    float4 down = float4(1 - within.y, 2 - within.y, 1 + within.y, within.y);
    float sum = 0;
    [ForceUnroll] for (int i = 0; i < 4; i++)
    {
        float2 x = i % 2 == 0 ? across.xy : across.zw, y = i < 2 ? down.xy : down.zw;
        float4 depths = shadowMap.Gather((floor(at) + 2 * float2(i % 2, i / 2)) / texels);
        sum += dot(select(depths <= seen.z, x.xyyx * y.yyxx, 0), 1);
    }
    return sum / 16;
}
