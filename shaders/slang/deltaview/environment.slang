// Light from far away: the procedural studio, one colour, or a panorama.
import deltaview.frame;
import deltaview.math;

[SpecializationConstant] const uint ENVIRONMENT = 0;
static const uint STUDIO = 0, EVEN = 1, PANORAMA = 2;
[SpecializationConstant] const bool FOLLOWS_CAMERA = true;
// No light arrives, so that a shader returns only what its surface emits.
[SpecializationConstant] const bool IN_DARKNESS = false;
static float evenLight = 0; // but for this from all around, to find what it reflects

[vk::binding(15)] Sampler2D panorama;
[vk::binding(16)] Sampler2D blurredPanoramas; // stacked, for even steps of roughness up to 1
static const float BLURS = 6, BLUR_ROWS = 128;

// 1 within `reach` of zero, with edges `blur` wide to each side. Blurring keeps its integral.
float band(float at, float reach, float blur)
{
    return smoothstep(-blur, blur, reach + at) * smoothstep(-blur, blur, reach - at) * min(1, 0.5 + reach / blur);
}

// A grey sweep under a bright ceiling, with a strip of light on each side. The eye is towards +z.
float3 studio(float3 d, float roughness)
{
    float matte = 0.27 + 0.13 * d.y;
    if (roughness == 1)
        return matte;
    float blur = 0.07 + 1.6 * roughness * roughness;
    float room = 0.11 + 0.05 * d.y + 0.05 * d.z + smoothstep(-blur, blur, d.y + 0.15) * (0.13 + 0.1 * d.y + 0.04 * d.z);
    float ceiling = smoothstep(-blur, blur, 2 * (d.y - 0.3 * d.z - 0.92));
    float strips = band(d.z + 0.45, 0.16, blur) * band(d.y - 0.2, 0.45, blur);
    return lerp(room + 0.55 * ceiling + 0.7 * strips, matte, roughness * roughness);
}

float2 panoramaCoordinates(float3 d) { return float2(0.5 + atan2(d.x, -d.z) / (2 * PI), acos(clamp(d.y, -1, 1)) / PI); }

float3 blurredPanorama(float2 uv, float step)
{
    float row = clamp(uv.y, 0.5 / BLUR_ROWS, 1 - 0.5 / BLUR_ROWS);
    return blurredPanoramas.SampleLevel(float2(uv.x, (step - 1 + row) / BLURS), 0).rgb;
}

// As `environment`, where a roughness of 0 reads this `level` of a panorama.
float3 environmentAt(float3 direction, float roughness, float level)
{
    let around = frame.lighting.surroundings;
    if (IN_DARKNESS || ENVIRONMENT == EVEN)
        return IN_DARKNESS ? evenLight : around.tint;
    if (FOLLOWS_CAMERA)
        direction = mul(float3x3(frame.right, frame.up, -frame.forward), direction);
    float3 d = mul(float3x3(around.x, around.y, around.z), direction);
    if (ENVIRONMENT == STUDIO)
        return around.tint * studio(d, roughness);
    float2 uv = panoramaCoordinates(d);
    float steps = roughness * BLURS, below = min(floor(steps), BLURS - 1);
    if (roughness == 1)
        return around.tint * blurredPanorama(uv, BLURS);
    float3 sharper = below == 0 ? panorama.SampleLevel(uv, level + 2 * steps).rgb : blurredPanorama(uv, below);
    return around.tint * lerp(sharper, blurredPanorama(uv, below + 1), steps - below);
}

// The radiance from a unit `direction`, blurred as a surface of this roughness would blur it.
// At a roughness of 1 that is what leaves a white matte surface which faces that way.
float3 environment(float3 direction, float roughness)
{
    return environmentAt(direction, saturate(roughness), frame.lighting.surroundings.mirrorLevel);
}
