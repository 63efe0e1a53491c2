// `scene.ground = "shadow"`: a clear floor that shows only the shadows that fall on it.
//
// Beside those of the scene's lights, it has a soft one under whatever is near it. That comes from one more
// shadow map, after the lights' own, which looks up from below and so holds the height of each underside.
import deltaview;
import deltaview.shadows;

[DrawFaces] [Guide] [DepthBias(-1)] [Side("front")]
struct Inputs { float2 place; } // from -1 to 1 across the floor

struct Parameters
{
    float3 up;
    float scale; // the size of what stands on it
}

static const int TAPS = 64;
static const float BLUR = 0.16, FADE = 0.6; // in units of `scale`: the widest blur, and the height that casts none

// How far above a point of the floor the lowest surface is.
float clearance(float3 relative)
{
    let map = frame.lighting.shadows[frame.lighting.surroundings.lightCount];
    float3 p = mul(float3x3(map.x, map.y, map.z), relative - relativeTo(map.high, map.low));
    float depth = all(abs(p.xy) < 1) ? shadowDepth(float2(map.left, map.top), map.side, p.xy) : 0;
    float2 close = (p.xy - map.middle) * map.zoom;
    if (map.zoom > 0 && all(abs(close) < 1))
        depth = max(depth, shadowDepth(map.closeUp, map.side, close));
    return depth > 0 ? max(0.5 - depth - p.z, 0) / length(map.z) : 3e38;
}

// Each underside darkens a disc below it, which is wider and fainter the higher it is.
float contactShadow(Parameters p, Shading s)
{
    float3 u = perpendicular(p.up), v = cross(p.up, u);
    float sum = 0;
    for (int tap = 0; tap < TAPS; tap++)
    {
        float radius = (tap + 0.5) / TAPS, angle = 2.39996323 * tap;
        float height = clearance(s.relative + (cos(angle) * u + sin(angle) * v) * (radius * BLUR * p.scale))
            / (FADE * p.scale);
        if (height < 1)
        {
            float width = min(0.45 + 2 * height, 1), falloff = saturate(1 - radius * radius / (width * width));
            sum += 6 * radius / (TAPS * width * width) * falloff * falloff * (1 - height) * (1 - height);
        }
    }
    return saturate(sum);
}

// The share of the direct light that is blocked.
float castShadow(Parameters p, Shading s)
{
    float all = 1e-30, blocked = 0;
    for (uint i = 0; i < (HAS_RIG ? 0 : lightCount()); i++)
    {
        let light = frame.lighting.lights[i];
        Incident incident = fromLight(s, light);
        float strength = largest(incident.irradiance) * saturate(dot(incident.direction, p.up));
        all += strength;
        blocked += light.casts != 0 && strength > 0 ? strength * (1 - unshadowed(s, i, incident.direction)) : 0;
    }
    return blocked / all;
}

float4 shade(Inputs v, Parameters p, Shading s)
{
    float lit = HAS_SHADOWS ? (1 - 0.75 * contactShadow(p, s)) * (1 - 0.6 * castShadow(p, s)) : 1;
    return float4(0, 0, 0, (1 - lit) * (1 - smoothstep(0.85, 1, largest(float3(abs(v.place), 0)))));
}
