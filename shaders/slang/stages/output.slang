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
static const uint LONGEST_STRIP = 8;
static const uint SCENE_LINEAR = 0, DISPLAY_LINEAR = 1, DISPLAY_SRGB = 2, AS_FLOATS = 3;
[SpecializationConstant] const bool STRETCHED = false;
[SpecializationConstant] const bool IS_CLEARED = false; // all texels of the source are equal
[SpecializationConstant] const bool HAS_LABELS = false;
[vk::binding(19)] Texture2D<float4> labels; // premultiplied sRGB

struct SourcePixel
{
    float4 color, label;

    __init(uint2 pixel)
    {
        color = STRETCHED ? source.SampleLevel((pixel + 0.5) / frame.size, 0)
                          : source.Load(int3(IS_CLEARED ? 0 : texelOf(pixel), 0));
        label = HAS_LABELS ? labels.Load(int3(pixel, 0)) : 0;
    }

    float4 straight()
    {
        return CONTENT != DISPLAY_SRGB && color.a > 0 ? float4(color.rgb / min(color.a, 1), color.a) : color;
    }

    uint encoded()
    {
        float4 result = straight();
        if (CONTENT == SCENE_LINEAR)
            result.rgb = arguments.toneMapped != 0 ? neutralTones(result.rgb * frame.exposure)
                                                   : result.rgb * frame.exposure;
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

// Whether the host's memory lacks a pixel. A wave decides as one, since a bus is slow to carry scattered words.
bool mustSend<let MIRRORS : bool>(uint at, uint bytes)
{
    if (MIRRORS)
        if (uint64_t(frame.mirror) != 0)
        {
            if (!WaveActiveAnyTrue(frame.isMirrorCurrent == 0 || frame.mirror[at] != bytes))
                return false;
            frame.mirror[at] = bytes;
        }
    return true;
}

// A strip of equal texels, as of a plain background, is encoded once.
void write<let MIRRORS : bool>(uint3 id)
{
    selectView(id.z);
    if (!arguments.tiles.isWhole && all(id == 0))
        frame.feedback[3] = arguments.tiles.table.pixels;
    uint2 pixel = arguments.tiles.stripOf(id.xy);
    uint length = stripLength(pixel), i = 0;
    if (length == 0)
        return;
    SourcePixel first = SourcePixel(pixel);
    bool isPlain = STRIP > 1 && length == STRIP && CONTENT != AS_FLOATS;
    [ForceUnroll] for (uint k = 1; k < LONGEST_STRIP; k++)
        if (k < STRIP)
        {
            SourcePixel other = SourcePixel(uint2(min(pixel.x + k, frame.size.x - 1), pixel.y));
            isPlain = all(bool4(isPlain) && other.color == first.color && other.label == first.label);
        }
    uint* results = frame.readback + arguments.firstWord;
    do
    {
        SourcePixel texel = STRIP == 1 ? first : SourcePixel(pixel + uint2(i, 0));
        uint at = resultIndex(pixel) + i, bytes = texel.encoded();
        if (CONTENT == AS_FLOATS)
            pointerAt<float4>(frame.readback, arguments.firstWord)[at] = texel.straight();
        else
            [ForceUnroll] for (uint k = 0; k < LONGEST_STRIP; k++)
                if (k == 0 || (k < STRIP && isPlain))
                    if (mustSend<MIRRORS>(at + k, bytes))
                        results[at + k] = bytes;
    } while (++i < (STRIP == 1 || isPlain ? 1 : length));
}

[shader("compute")] [numthreads(32, 4, 1)]
void main(uint3 id: SV_DispatchThreadID) { write<false>(id); }

// For a discrete GPU, where the bus to the host takes longer than drawing most scenes.
[shader("compute")] [numthreads(32, 4, 1)]
void mirroredMain(uint3 id: SV_DispatchThreadID) { write<true>(id); }

// For a CPU, where all of one view has one colour. A thread writes 64 pixels in pairs; results are padded to that.
[shader("compute")] [numthreads(GROUP, 1, 1)]
void fillMain(uint3 id: SV_DispatchThreadID)
{
    uint first = 64 * threadNumber(id);
    if (first >= frame.size.x * frame.size.y)
        return;
    uint64_t bytes = SourcePixel(uint2(0)).encoded();
    uint64_t* pairs = pointerAt<uint64_t>(frame.readback, arguments.firstWord + first);
    [ForceUnroll] for (int i = 0; i < 32; i++)
        pairs[i] = bytes << 32 | bytes;
}
