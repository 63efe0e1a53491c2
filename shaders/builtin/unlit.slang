import deltaview;

[AlphaProduct]
struct Inputs
{
    [Default(1)] [Alpha] float4 color;
    [When("color_map")] float2 uv;
    [When("color_map")] [Default(0)] float2 uv1;
}

struct Parameters
{
    [Default(1)] [Color] [Alpha] float4 color;
    [Alpha] Texture color_map;
}

float4 shade(Inputs v, Parameters p, Shading s)
{
    return v.color * p.color * p.color_map.sample(s);
}
