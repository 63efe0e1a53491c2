// From the graph's colour to the frame's pixels, written straight into host memory.
import deltaview;

struct Arguments
{
    uint firstWord;
    uint toneMapped;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[vk::binding(18)] Sampler2D source;
[SpecializationConstant] const uint CONTENT = 0;
static const uint SCENE_LINEAR = 0, DISPLAY_LINEAR = 1, DISPLAY_SRGB = 2, AS_FLOATS = 3;
[SpecializationConstant] const bool STRETCHED = false;
[SpecializationConstant] const bool HAS_LABELS = false;
[vk::binding(19)] Texture2D<float4> labels; // premultiplied sRGB

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint index = threadNumber(id);
    uint2 pixel = uint2(index % frame.size.x, index / frame.size.x);
    if (pixel.y >= frame.size.y)
        return;
    float4 color = STRETCHED ? source.SampleLevel((pixel + 0.5) / frame.size, 0) : source.Load(int3(texelOf(pixel), 0));
    if (CONTENT != DISPLAY_SRGB && color.a > 0)
        color.rgb /= min(color.a, 1);
    if (CONTENT == AS_FLOATS)
    {
        pointerAt<float4>(frame.readback, arguments.firstWord)[resultIndex(pixel)] = color;
        return;
    }
    if (CONTENT == SCENE_LINEAR)
        color.rgb = arguments.toneMapped != 0 ? neutralTones(color.rgb * frame.exposure) : color.rgb * frame.exposure;
    if (CONTENT != DISPLAY_SRGB)
        color.rgb = toSrgb(saturate(color.rgb));
    float4 label = HAS_LABELS ? labels.Load(int3(pixel, 0)) : 0;
    if (HAS_LABELS && label.a > 0)
    {
        color = label + (1 - label.a) * saturate(color.a) * float4(color.rgb, 1);
        color.rgb /= color.a;
    }
    uint4 bytes = uint4(saturate(color) * 255 + 0.5);
    frame.readback[arguments.firstWord + resultIndex(pixel)] = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
}
