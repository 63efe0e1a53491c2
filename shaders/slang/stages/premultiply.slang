// Multiplies the colours of staged texels by their alpha, in place and in linear light.
import deltaview;

struct Arguments
{
    uint* texels;
    uint count;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[SpecializationConstant] const bool IS_FLOAT = false;
[SpecializationConstant] const bool IS_SRGB = false;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint index = threadNumber(id);
    if (index >= arguments.count)
        return;
    if (IS_FLOAT)
    {
        float4* texel = pointerAt<float4>(arguments.texels, 4 * index);
        *texel = *texel * float4((*texel).aaa, 1);
        return;
    }
    const uint4 shifts = uint4(0, 8, 16, 24);
    uint4 bytes = arguments.texels[index] >> shifts & 255;
    if (bytes.a == 255)
        return;
    float4 color = bytes / 255.0;
    bytes.rgb = uint3(255 * (IS_SRGB ? toSrgb(toLinear(color.rgb) * color.a) : color.rgb * color.a) + 0.5);
    bytes <<= shifts;
    arguments.texels[index] = bytes.r | bytes.g | bytes.b | bytes.a;
}
