import deltaview;

struct Inputs
{
    float3 normal;
    [Default(1)] [Alpha] float4 color;
}

struct Parameters
{
    [Default(1)] [Color] [Alpha] float4 color;
    Texture image; // of a sphere that fills it
}

float3 clay(float3 facing)
{
    float key = dot(facing, normalize(float3(-0.4, 0.6, 0.7))) * 0.5 + 0.5, rim = pow(1 - saturate(facing.z), 3);
    return lerp(float3(0.05, 0.025, 0.025), float3(0.62, 0.42, 0.32), key * key * key) + 0.2 * pow(key, 90)
        + 0.12 * rim;
}

float4 shade(Inputs v, Parameters p, Shading s)
{
    // Axes across the line of sight, so that a sphere looks the same anywhere in the frame.
    float3 across = unit(cross(frame.up, s.view));
    float3 facing = mul(float3x3(across, cross(s.view, across), s.view), v.normal);
    float3 look = p.image.present ? p.image.sample(0.5 + facing.xy * float2(0.495, -0.495)).rgb : clay(facing);
    return v.color * p.color * float4(look, 1);
}
