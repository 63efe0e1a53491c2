import deltaview;

#define NORMAL_MAPS "normal_map bump_map clearcoat_normal_map "
#define MAPS NORMAL_MAPS "color_map metallic_roughness_map occlusion_map emissive_map light_map clearcoat_map " \
    "clearcoat_roughness_map sheen_color_map sheen_roughness_map specular_map specular_color_map transmission_map"

[AlphaProduct]
struct Inputs
{
    float3 normal;
    [Default(1)] [Alpha] float4 color;
    [When(MAPS)] float2 uv;
    [When(MAPS)] [Default(0)] float2 uv1;
    [When(NORMAL_MAPS)] float3 tangent;
    [When(NORMAL_MAPS)] float3 bitangent;
}

struct Parameters
{
    [Default(1)] [Color] [Alpha] float4 color;
    [Range(0, 1)] float metallic;
    [Default(0.5)] [Range(0, 1)] float roughness;
    [Color] float3 emissive;
    [Default(1)] float emissive_strength;
    [Default(1)] float normal_scale;
    [Default(1)] float bump_scale; // the height of white, in hundredths of the map's width
    [Default(1)] [Range(0, 1)] float occlusion_strength;
    [Default(1)] float light_map_intensity;
    [Specialized] [Range(0, 1)] float clearcoat;
    [Range(0, 1)] float clearcoat_roughness;
    [Default(1)] float clearcoat_normal_scale;
    [Specialized] [Color] float3 sheen_color;
    [Range(0, 1)] float sheen_roughness;
    [Specialized] [Default(1)] [Range(0, 1)] float specular;
    [Specialized] [Default(1)] [Color] float3 specular_color;
    [Specialized] [Default(1.5)] [Range(0, 1e6)] float ior;
    [Specialized] [Transmits] [Range(0, 1)] float transmission;
    [Alpha] Texture color_map;
    [Linear] Texture metallic_roughness_map; // roughness in green, metallic in blue
    [Linear] Texture normal_map;
    [Linear] Texture bump_map;
    [Linear] Texture occlusion_map;
    Texture emissive_map;
    Texture light_map;
    [Linear] Texture clearcoat_map;           // red
    [Linear] Texture clearcoat_roughness_map; // green
    [Linear] Texture clearcoat_normal_map;
    Texture sheen_color_map;
    [Linear] Texture sheen_roughness_map; // alpha
    [Linear] Texture specular_map;        // alpha
    Texture specular_color_map;
    [Linear] Texture transmission_map; // red
}

float4 baseColor(Inputs v, Parameters p, Shading s) { return v.color * p.color * p.color_map.sample(s); }

float3 albedo(Inputs v, Parameters p, Shading s) { return baseColor(v, p, s).rgb; }

float3 tangentNormal(Texture map, float scale, Shading s)
{
    return map.present ? (map.sample(s).xyz * 2 - 1) * float3(scale, scale, 1) : float3(0, 0, 1);
}

// Whether a map is set, and so has a transform, while the render option `textures` is off. Files leave a factor
// at 1 beside its map, which alone would make the whole surface glow, mirror or turn to glass.
bool isWithheld(Texture map) { return !map.present && any(map.u != 0); }

float3 inWorld(Inputs v, float3 local)
{
    return unit(local.x * v.tangent + local.y * v.bitangent + local.z * v.normal);
}

float4 shade(Inputs v, Parameters p, Shading s)
{
    float4 base = baseColor(v, p, s), factors = p.metallic_roughness_map.sample(s);
    if (isWithheld(p.metallic_roughness_map))
        factors.gb = float2(0.5, 0);
    float3 tilted = tangentNormal(p.normal_map, p.normal_scale, s);
    if (p.bump_map.present)
        tilted.xy -= p.bump_map.slope(s) * float2(1, -1) * (0.01 * p.bump_scale * tilted.z);

    var m = Material(base.rgb, p.normal_map.present || p.bump_map.present ? inWorld(v, tilted) : v.normal);
    m.metallic = p.metallic * factors.b;
    m.roughness = p.roughness * factors.g;
    m.occlusion = p.occlusion_map.present ? lerp(1, p.occlusion_map.sample(s).r, p.occlusion_strength) : 1;
    m.emitted = isWithheld(p.emissive_map) ? 0 : p.emissive * p.emissive_strength * p.emissive_map.sample(s).rgb;
    m.baked = bakedLight(s, p.light_map, p.light_map_intensity);
    m.ior = p.ior;
    m.specular = p.specular * p.specular_map.sample(s).a;
    m.specular_color = p.specular_color * p.specular_color_map.sample(s).rgb;
    m.transmission = isWithheld(p.transmission_map) ? 0 : p.transmission * p.transmission_map.sample(s).r;
    m.sheen_color = p.sheen_color * p.sheen_color_map.sample(s).rgb;
    m.sheen_roughness = p.sheen_roughness * p.sheen_roughness_map.sample(s).a;
    m.clearcoat = p.clearcoat * p.clearcoat_map.sample(s).r;
    m.clearcoat_roughness = p.clearcoat_roughness * p.clearcoat_roughness_map.sample(s).g;
    m.clearcoat_normal = p.clearcoat_normal_map.present
        ? inWorld(v, tangentNormal(p.clearcoat_normal_map, p.clearcoat_normal_scale, s)) : v.normal;
    return appearance(s, m) * float4(1, 1, 1, base.a);
}
