import deltaview;

[AlphaProduct]
struct Inputs
{
    float3 normal;
    [Default(1)] [Alpha] float4 color;
    [When("color_map light_map")] float2 uv;
    [When("color_map light_map")] [Default(0)] float2 uv1;
}

struct Parameters
{
    [Default(1)] [Color] [Alpha] float4 color;
    [Alpha] Texture color_map;
    Texture light_map;
    [Default(1)] float light_map_intensity;
}

float4 baseColor(Inputs v, Parameters p, Shading s) { return v.color * p.color * p.color_map.sample(s); }

float3 albedo(Inputs v, Parameters p, Shading s) { return baseColor(v, p, s).rgb; }

float4 shade(Inputs v, Parameters p, Shading s)
{
    float3 light = p.light_map.present ? bakedLight(s, p.light_map, p.light_map_intensity).rgb
                                       : diffuseLight(s, v.normal);
    return baseColor(v, p, s) * float4(light, 1);
}
