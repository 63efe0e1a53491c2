// The light that arrives at a shaded point: from the scene's lights, or from a rig that follows the camera.
import deltaview.environment;
import deltaview.frame;
import deltaview.lights;
import deltaview.linking;
import deltaview.math;
import deltaview.shading;
import deltaview.shadows;
import deltaview.textures;

// The kinds of light that the scene has. Code for the others folds away.
[SpecializationConstant] const uint LIGHT_KINDS = 0;
[SpecializationConstant] const bool HAS_RIG = true;

// A rectangle, as seen from the shaded point, at any scale.
struct Panel
{
    float3 centre = 0;
    float3 x = 0, y = 0, z = 0; // its axes; z points away
    float2 halfSize = 0;
    float solidAngle = 0; // 0 for a source that is round

    // How much of a cone round a unit `direction`, `spread` radians wide, meets it.
    float covers(float3 direction, float spread)
    {
        float approach = dot(direction, z), distance = dot(centre, z) / max(approach, 1e-4);
        float3 hit = direction * distance - centre;
        float blur = spread * distance;
        return approach > 1e-4 ? band(dot(hit, x), halfSize.x, blur) * band(dot(hit, y), halfSize.y, blur) : 0;
    }
}

struct Incident
{
    float3 direction = 0;  // a unit vector towards the light
    float3 irradiance = 0; // on a surface that faces it, after shadows
    float distance = 1e30;
    float radius = 0; // of the source, as an angle
    Panel panel = Panel();
}

uint lightCount()
{
    return IN_DARKNESS ? 0 : HAS_RIG ? 2 : LIGHT_KINDS == 0 ? 0 : frame.lighting.surroundings.lightCount;
}

// A key and a fill, which mirrors show as soft boxes. With the studio they bring white matte to just below 1.
Incident fromRig(uint light)
{
    float3 z = normalize(light == 0 ? float3(-0.48, 0.58, 0.66) : float3(0.8, -0.05, 0.5));
    float3 x = normalize(cross(float3(0, 1, 0), z));
    float2 halfSize = light == 0 ? float2(0.36, 0.3) : float2(0.16, 0.4);
    float3x3 camera = float3x3(frame.right, frame.up, -frame.forward);
    Incident result = { mul(z, camera), light == 0 ? float3(0.58 * PI) : float3(0.17 * PI) };
    result.panel = { result.direction, mul(x, camera), mul(cross(z, x), camera),
                     result.direction, halfSize, 3.6 * halfSize.x * halfSize.y };
    result.radius = sqrt(result.panel.solidAngle / PI);
    return result;
}

// Lambert's formula: its dot product with a normal is the irradiance from a panel of radiance 1 above the horizon.
float3 irradianceVector(Panel panel)
{
    float3 x = panel.x * panel.halfSize.x, y = panel.y * panel.halfSize.y, sum = 0;
    float3 corners[4] = { panel.centre - x - y, panel.centre + x - y, panel.centre + x + y, panel.centre - x + y };
    float3 edges[4] = { 2 * x, 2 * y, -2 * x, -2 * y };
    [ForceUnroll] for (int i = 0; i < 4; i++)
    {
        float3 normal = cross(corners[i], edges[i]);
        sum += unit(normal) * atan2(length(normal), dot(corners[i], corners[(i + 1) % 4])) / 2;
    }
    return sum;
}

bool isKind(Light light, uint kinds)
{
    return (LIGHT_KINDS & kinds) != 0 && ((LIGHT_KINDS & ~kinds) == 0 || (light.kind & kinds) != 0);
}

Incident fromLight(Shading s, Light light)
{
    Incident result = { light.z, light.color, 1e30, light.radius };
    float3 toLight = relativeTo(light.high, light.low) - s.relative;
    if (isKind(light, POINT_LIGHT | SPOT_LIGHT | AREA_LIGHT))
    {
        result.distance = max(length(toLight), 1e-15);
        result.direction = toLight / result.distance;
    }
    if (isKind(light, POINT_LIGHT | SPOT_LIGHT))
    {
        float reach = result.distance * light.inverseRange, outside = max(result.distance, light.radius);
        result.irradiance *= saturate(1 - reach * reach * reach * reach) / (outside * outside);
        result.radius /= outside;
    }
    if (isKind(light, SPOT_LIGHT))
    {
        float within = saturate(dot(result.direction, light.z) * light.cone.x + light.cone.y);
        result.irradiance *= within * within;
    }
    if (isKind(light, AREA_LIGHT))
    {
        result.panel = { toLight, light.x, light.y, light.z, light.halfSize, 0 };
        float3 vector = irradianceVector(result.panel);
        result.panel.solidAngle = dot(toLight, light.z) > 0 ? length(vector) : 0;
        result.direction = dot(vector, toLight) < 0 ? -unit(vector) : unit(vector);
        result.irradiance *= result.panel.solidAngle;
        result.radius = sqrt(result.panel.solidAngle / PI);
    }
    float3x3 axes = float3x3(light.x, light.y, light.z);
    Emission e = { s.relative + frame.eye, mul(axes, -toLight), mul(axes, -result.direction), frame.time };
    result.irradiance *= Linked.illuminate(light.shader, light.block, e);
    return result;
}

// The light of this `index`, below `lightCount()`. It reads `relative` and `face_normal` of `s`.
Incident incident(Shading s, uint index)
{
    if (HAS_RIG)
        return fromRig(index);
    let light = frame.lighting.lights[index];
    Incident result = fromLight(s, light);
    if (light.casts != 0 && any(result.irradiance > 0))
        result.irradiance *= HAS_SHADOWS ? unshadowed(s, index, result.direction) : Occluders.light(s, index);
    return result;
}

// As `incident`, without shadows, from the one point of the source that `random` (0 to 1) picks.
Incident sampledIncident(Shading s, uint index, float2 random)
{
    let light = frame.lighting.lights[index];
    Incident result = HAS_RIG ? fromRig(index) : fromLight(s, light);
    if (result.panel.solidAngle > 0)
    {
        let panel = result.panel;
        float2 along = (2 * random - 1) * panel.halfSize;
        float3 point = panel.centre + along.x * panel.x + along.y * panel.y;
        result.direction = normalize(point);
        if (!HAS_RIG)
        {
            result.distance = length(point);
            float seen = 4 * panel.halfSize.x * panel.halfSize.y * dot(result.direction, panel.z) / dot(point, point);
            result.irradiance *= seen / panel.solidAngle;
        }
    }
    else if (result.radius > 0)
    {
        float3 across = perpendicular(result.direction), aside = cross(result.direction, across);
        float2 offset = result.radius * sqrt(random.x) * float2(cos(2 * PI * random.y), sin(2 * PI * random.y));
        result.direction = normalize(result.direction + offset.x * across + offset.y * aside);
    }
    return result;
}

// What `diffuseLight` would return, from a light map. Its alpha is 0 if there is none.
float4 bakedLight(Shading s, Texture map, float intensity)
{
    return map.present && !IN_DARKNESS ? float4(intensity * map.sample(s).rgb, 1) : 0;
}

// The radiance that leaves a white matte surface.
float3 diffuseLight(Shading s, float3 normal)
{
    float3 sum = environment(normal, 1) * Occluders.sky(s, normal);
    for (uint i = 0; i < lightCount(); i++)
    {
        Incident light = incident(s, i);
        sum += light.irradiance * (saturate(dot(normal, light.direction)) / PI);
    }
    return sum;
}

// What is left of a point's `color` when it reaches the eye. Stages apply this to the result of `shade`.
float3 throughAtmosphere(float3 color, Shading s)
{
    return Linked.atmosphere(frame.lighting.surroundings.atmosphere, color, s);
}
