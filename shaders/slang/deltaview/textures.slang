// Textures are plain data, and are sampled with explicit gradients, so that they work in every stage.
import deltaview.shading;

// Where the device can index descriptors, this holds all of a renderer's textures, and a slot is data.
// Elsewhere the engine turns it into the 12 textures of one shader, and a slot is a specialisation constant.
[SpecializationConstant] const bool INDEXES_TEXTURES = false;
[vk::binding(1, 1)] Sampler2D textureTable[];
[vk::binding(13)] Sampler3D volumeTexture;

// Runs `USE` on the image in `slot`, if there is one. The switch keeps indices constant, and folds away.
#define SLOT_CASE(USE, i) case i + 1: USE(textureTable[i]); break;
#define WITH_IMAGE(USE) \
    if (!INDEXES_TEXTURES) \
        switch (slot) \
        { \
            SLOT_CASE(USE, 0) SLOT_CASE(USE, 1) SLOT_CASE(USE, 2) SLOT_CASE(USE, 3) \
            SLOT_CASE(USE, 4) SLOT_CASE(USE, 5) SLOT_CASE(USE, 6) SLOT_CASE(USE, 7) \
            SLOT_CASE(USE, 8) SLOT_CASE(USE, 9) SLOT_CASE(USE, 10) SLOT_CASE(USE, 11) \
            default: break; \
        } \
    else if (slot != 0) \
        USE(textureTable[NonUniformResourceIndex(slot - 1)])

static const uint SECOND_UV = 1, PREMULTIPLIED = 2;

// An image; white while it is not set.
struct Texture
{
    uint slot;
    uint flags;
    float3 u, v; // the rows of its transform

    property bool present { get { return slot != 0; } }

    // `pushed` is its place among its shader's textures, from 1, or 0 if it is not set.
    [mutating] void specialize(uint pushed) { slot = INDEXES_TEXTURES && pushed != 0 ? max(slot, 1) : pushed; }

    // At the shaded point, through the texture's UV set and transform.
    float4 sample(Shading s) { return sample(coordinates(s)); }

    float4 sample(Gradient<float2> uv)
    {
        float4 texel = 1;
#define SAMPLE(image) texel = image.SampleGrad(uv.at, uv.dx, uv.dy)
        WITH_IMAGE(SAMPLE);
        return straight(texel);
    }

    // At any coordinates, from one mip level.
    float4 sample(float2 uv, float level = 0)
    {
        float4 texel = 1;
#define SAMPLE_LEVEL(image) texel = image.SampleLevel(uv, level)
        WITH_IMAGE(SAMPLE_LEVEL);
        return straight(texel);
    }

    uint2 size()
    {
        uint2 texels = 1;
        uint levels;
#define MEASURE(image) image.GetDimensions(0, texels.x, texels.y, levels)
        WITH_IMAGE(MEASURE);
        return texels;
    }

    // The derivatives of the red channel by u and v.
    float2 slope(Shading s)
    {
        Gradient<float2> uv = coordinates(s);
        float2 centre = uv.at, step = max(1.0 / size(), max(abs(uv.dx), abs(uv.dy))), result;
        [ForceUnroll] for (int axis = 0; axis < 2; axis++)
        {
            float2 along = step * float2(1 - axis, axis);
            uv.at = centre + along;
            float ahead = sample(uv).r;
            uv.at = centre - along;
            result[axis] = (ahead - sample(uv).r) / (2 * step[axis]);
        }
        return result;
    }

    // An image whose alpha shows is filtered premultiplied, so that the colour of clear texels does not.
    float4 straight(float4 texel)
    {
        return (flags & PREMULTIPLIED) != 0 && texel.a > 0 ? float4(texel.rgb / texel.a, texel.a) : texel;
    }

    Gradient<float2> coordinates(Shading s)
    {
        Gradient<float2> uv = (flags & SECOND_UV) == 0 ? s.uv : s.uv1;
        float2x2 linear = float2x2(u.xy, v.xy);
        return { mul(linear, uv.at) + float2(u.z, v.z), mul(linear, uv.dx), mul(linear, uv.dy) };
    }
}

// A 3D array of numbers over the unit cube; 0 while it is not set.
struct Volume
{
    uint slot;
    float origin; // which is taken off values that are far from zero for their spread

    property bool present { get { return slot != 0; } }

    [mutating] void specialize(uint pushed) { slot = pushed; }

    float sample(float3 xyz) { return sampleRelative(xyz) + origin; }
    float sampleRelative(float3 xyz) { return present ? volumeTexture.SampleLevel(xyz, 0).r : 0; }

    uint3 size()
    {
        uint3 voxels = 1;
        uint levels;
        if (present)
            volumeTexture.GetDimensions(0, voxels.x, voxels.y, voxels.z, levels);
        return voxels;
    }
}
