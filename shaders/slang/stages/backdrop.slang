// Puts the environment behind what has been drawn.
import deltaview;

[vk::binding(21)] Texture2D<float4> drawn;
[vk::binding(26)] RWTexture2D<float4> result;

[shader("compute")] [numthreads(8, 8, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    selectView(id.z);
    if (any(id.xy >= frame.size))
        return;
    float4 color = drawn.Load(int3(texelOf(id.xy), 0));
    float3 behind = environmentAt(-towardsEye(unproject(id.xy + 0.5, 0.5)), 0, 0);
    result[texelOf(id.xy)] = color + (1 - color.a) * float4(min(behind, 6e4), 1);
}
