// The colour of an edge of an overlay: its own if it has one, unless it is selected or on a selected face.
import deltaview;

static const int SELECTED = 1, ON_SELECTED_FACE = 4;

float4 edgeColor(float4 base, float4 own, int state)
{
    if ((state & SELECTED) != 0)
        return float4(toLinear(float3(1, 0.6, 0.1)), base.a);
    if ((state & ON_SELECTED_FACE) != 0)
        return float4(toLinear(float3(0.85, 0.42, 0.08)), base.a);
    return float4(lerp(base.rgb, toLinear(own.rgb), own.a), base.a);
}
