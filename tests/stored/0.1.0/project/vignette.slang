import deltaview;
import pass;

float4 shade(Texel at)
{
    float4 color = pass.picture[at];
    float2 offset = at.uv - 0.5;
    return float4(color.rgb * (1 - 2 * pass.strength * dot(offset, offset)), color.a);
}
