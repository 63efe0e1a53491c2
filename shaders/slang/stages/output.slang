// From the graph's colour to the frame's pixels, written straight into host memory.
import deltaview;
import stages.tiles;

struct Arguments
{
    Tiles tiles;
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

struct Texel
{
    float4 color, label;

    __init(uint2 pixel)
    {
        color = STRETCHED ? source.SampleLevel((pixel + 0.5) / frame.size, 0) : source.Load(int3(texelOf(pixel), 0));
        label = HAS_LABELS ? labels.Load(int3(pixel, 0)) : 0;
    }

    float4 straight() { return CONTENT != DISPLAY_SRGB && color.a > 0 ? float4(color.rgb / min(color.a, 1), color.a) : color; }

    uint encoded()
    {
        float4 result = straight();
        if (CONTENT == SCENE_LINEAR)
            result.rgb = arguments.toneMapped != 0 ? neutralTones(result.rgb * frame.exposure) : result.rgb * frame.exposure;
        if (CONTENT != DISPLAY_SRGB)
            result.rgb = toSrgb(saturate(result.rgb));
        if (HAS_LABELS && label.a > 0)
        {
            result = label + (1 - label.a) * saturate(result.a) * float4(result.rgb, 1);
            result.rgb /= result.a;
        }
        uint4 bytes = uint4(saturate(result) * 255 + 0.5);
        return bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
    }
}

// A thread encodes a run of equal texels once.
[shader("compute")] [numthreads(32, 4, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    if (!arguments.tiles.isWhole && all(id == 0))
        frame.feedback[3] = arguments.tiles.table.pixels;
    uint2 pixel = arguments.tiles.stripOf(id.xy);
    uint left = stripLength(pixel);
    if (left == 0)
        return;
    Texel next = Texel(pixel);
    do
    {
        Texel texel = next;
        uint bytes = CONTENT == AS_FLOATS ? 0 : texel.encoded();
        do
        {
            if (CONTENT == AS_FLOATS)
                pointerAt<float4>(frame.readback, arguments.firstWord)[resultIndex(pixel)] = texel.straight();
            else
                frame.readback[arguments.firstWord + resultIndex(pixel)] = bytes;
            pixel.x = min(pixel.x + 1, frame.size.x - 1);
            if (STRIP > 1)
                next = Texel(pixel);
        } while (STRIP > 1 && --left != 0 && all(next.color == texel.color && next.label == texel.label));
    } while (STRIP > 1 && left != 0);
}
