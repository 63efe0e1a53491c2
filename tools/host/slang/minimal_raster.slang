// The protocol's default project pass: white, normals and material views. Results are linear, with no tone mapping.
import deltaview;

struct Inputs
{
    float3 normal;
    [When("base_color_texture")] [Default(0)] float2 uv;
}

struct Parameters
{
    // The host fills these by name: from the pass's parameters, its scene inputs, and each object's material.
    float Exposure;
    int ViewMode;
    Texture camera;
    Texture lights;
    uint light_count;
    float4 base_color;
    [Linear] Texture base_color_texture;
    float metallic;
    float roughness;
    float ior;
    float diffuse_roughness;
    float transmission_weight;
    float sheen_weight;
    float4 sheen_color;
    float clearcoat_weight;
    float clearcoat_roughness;
    float4 emission_color;
}

static const int NORMALS_VIEW = 1;
static const float POINT_KIND = 1, SPOT_KIND = 2, AREA_KIND = 3;
static const float BRIGHTEST = 4;

// A texel of a table.
float4 cell(Texture table, uint column, uint row) { return table.sample((float2(column, row) + 0.5) / table.size()); }

// What one light sends to a point.
struct Arrival
{
    float3 towards;
    float3 color;
}

Arrival arrival(Parameters p, uint index, float3 position)
{
    float4 row[4]; // position, kind | direction, energy | colour, radius | spot size and blend, area size
    [ForceUnroll] for (int i = 0; i < 4; i++)
        row[i] = cell(p.lights, i, index);
    float kind = row[0].w, energy = row[1].w;
    if (kind < POINT_KIND || kind > AREA_KIND)
        return { -row[1].xyz, row[2].rgb * min(energy, BRIGHTEST) };

    float3 offset = row[0].xyz - position, towards = unit(offset);
    float intensity = min(energy / (4 * PI * max(dot(offset, offset), 0.01)), BRIGHTEST);
    float facing = -dot(row[1].xyz, towards);
    if (kind == SPOT_KIND)
    {
        float halfAngle = min(row[3].x, PI) / 2, outer = cos(halfAngle);
        intensity *= smoothstep(outer, max(cos(halfAngle * (1 - saturate(row[3].y))), outer + 1e-6), facing);
    }
    if (kind == AREA_KIND)
        intensity *= max(facing, 0);
    return { towards, row[2].rgb * intensity };
}

float square(float x) { return x * x; }
float grazing(float cosine) { return square(square(1 - cosine)) * (1 - cosine); }
float lobe(float a, float nh) { return a * a / max(PI * square(nh * nh * (a * a - 1) + 1), 1e-6); }
float masking(float a, float cosine) { return cosine + sqrt(a * a + (1 - a * a) * cosine * cosine); }

float orenNayar(float roughness, float3 n, float3 v, float3 l, float nv, float nl)
{
    float3 nudge = float3(1e-6, 0, 0);
    float along = max(dot(unit(l - n * dot(n, l) + nudge), unit(v - n * dot(n, v) + nudge)), 0);
    float s = square(roughness), sine = sqrt(saturate(1 - square(min(nl, nv))));
    return 1 - 0.5 * s / (s + 0.33) + 0.45 * s / (s + 0.09) * along * sine;
}

float3 reflectance(Parameters p, float3 base, float3 n, float3 v, float3 l)
{
    float3 h = unit(l + v);
    float nv = max(dot(n, v), 1e-4), nl = max(dot(n, l), 0), nh = max(dot(n, h), 0);
    float a = max(square(p.roughness), 0.002), w = grazing(max(dot(v, h), 0));
    float visibility = 1 / max(masking(a, nv) * masking(a, nl), 1e-6);
    float3 fresnel = lerp(lerp(float3(square((p.ior - 1) / (p.ior + 1))), base, p.metallic), 1, w);
    float3 body = base * (1 - p.metallic);

    float3 diffuse = body * orenNayar(p.diffuse_roughness, n, v, l, nv, nl) * (1 - p.transmission_weight)
        * (1 - fresnel.r);
    float3 specular = fresnel * lobe(a, nh) * visibility;
    float coat = lobe(max(square(p.clearcoat_roughness), 0.002), nh) * visibility * lerp(0.04, 1, w)
        * p.clearcoat_weight;
    float3 sheen = p.sheen_color.rgb * grazing(nv) * p.sheen_weight;
    float3 through = body * (max(-dot(n, l), 0) + 0.25 * nl) * p.transmission_weight;
    return (diffuse + specular + coat + sheen) * nl + through;
}

float3 lit(Parameters p, float3 normal, Shading s)
{
    float3 eye = cell(p.camera, 0, 2).xyz;
    float3 v = unit(eye - s.position), n = dot(normal, v) < 0 ? -normal : normal;
    float3 base = p.base_color.rgb * p.base_color_texture.sample(s).rgb;
    float ambient = (0.12 + 0.08 * p.roughness) * (1 - 0.5 * p.transmission_weight) * (1 - p.metallic);
    float3 color = base * ambient + p.emission_color.rgb;
    if (p.light_count == 0)
        color += reflectance(p, base, n, v, normalize(float3(0.35, -0.45, 0.82)));
    for (uint i = 0; i < p.light_count; i++)
    {
        Arrival light = arrival(p, i, s.position);
        color += light.color * reflectance(p, base, n, v, light.towards);
    }
    return p.Exposure * color;
}

float4 shade(Inputs v, Parameters p, Shading s)
{
    float3 normal = s.front ? v.normal : -v.normal; // as exported: the engine reverses it on the back
    return float4(saturate(p.ViewMode == NORMALS_VIEW ? normal * 0.5 + 0.5 : lit(p, normal, s)), 1);
}
