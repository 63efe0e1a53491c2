// The same arithmetic for each pixel, as a fragment shader and as a kernel, to compare their speeds.
[vk::binding(26)] RWTexture2D<float> result;

float arithmetic(float2 pixel)
{
    float2 value = pixel / 1024;
    for (int i = 0; i < 1000; i++)
        value = value * value.yx + 0.125;
    return value.x + value.y;
}

[shader("compute")] [numthreads(16, 8, 1)]
void main(uint3 id: SV_DispatchThreadID) { result[id.xy] = arithmetic(id.xy); }

[shader("vertex")]
float4 vertexMain(uint id: SV_VulkanVertexID) : SV_Position { return float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0, 1); }

[shader("fragment")]
float fragmentMain(float4 position: SV_Position) : SV_Target { return arithmetic(position.xy); }
