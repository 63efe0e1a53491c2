// Dear ImGui's triangles, in premultiplied sRGB. Glyphs lie on whole pixels, so the atlas needs no filtering.

struct Vertex
{
    float2 position; // in pixels of the whole picture
    float2 uv;
    uint color;
}

struct Arguments
{
    Vertex* vertices;
    uint* atlas;
    uint2 atlasSize;
    float2 corner; // of the target, in the whole picture
    float2 size;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

struct Varyings
{
    float4 position : SV_Position;
    float2 uv;
    float4 color;
}

float4 unpacked(uint rgba) { return float4(rgba & 255, rgba >> 8 & 255, rgba >> 16 & 255, rgba >> 24) / 255; }

[shader("vertex")]
Varyings vertexMain(uint id: SV_VulkanVertexID)
{
    Vertex vertex = arguments.vertices[id];
    float2 clip = (vertex.position - arguments.corner) / arguments.size * 2 - 1;
    return { float4(clip, 0, 1), vertex.uv, unpacked(vertex.color) };
}

[shader("fragment")]
float4 fragmentMain(Varyings input) : SV_Target
{
    uint2 texel = min(uint2(saturate(input.uv) * arguments.atlasSize), arguments.atlasSize - 1);
    float4 color = input.color * unpacked(arguments.atlas[texel.y * arguments.atlasSize.x + texel.x]);
    return float4(color.rgb * color.a, color.a);
}
