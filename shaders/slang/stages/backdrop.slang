// Puts the environment behind what has been drawn.
import deltaview;
import stages.tiles;

struct Arguments { Tiles tiles; }

[vk::push_constant] ConstantBuffer<Arguments> arguments;
[vk::binding(21)] Texture2D<float4> drawn;
[vk::binding(26)] RWTexture2D<float4> result;

[shader("compute")] [numthreads(8, 16, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    uint2 pixel = arguments.tiles.pixelAt(id.xy);
    if (any(pixel >= frame.size))
        return;
    float4 color = drawn.Load(int3(texelOf(pixel), 0));
    float3 behind = environmentAt(-towardsEye(unproject(pixel + 0.5, 0.5)), 0, 0);
    result[texelOf(pixel)] = color + (1 - color.a) * float4(min(behind, 6e4), 1);
}
