// glTF's material: GGX with height-correlated Smith visibility, under sheen and a clear coat.
//
// Light that bounces several times between microfacets is given back, and each layer passes on only what
// it does not reflect, so a white material in an even environment vanishes.
import deltaview.environment;
import deltaview.lighting;
import deltaview.linking;
import deltaview.math;
import deltaview.shading;

// Alpha has no colour. Where the stage can use it, `appearance` also leaves here the part of what is behind that
// passes through the share that alpha covers.
[SpecializationConstant] const bool TINTS = false;
static float3 transmittedTint = 0;

struct Material
{
    float3 color, normal;
    float metallic = 0, roughness = 0.5, occlusion = 1;
    float3 emitted = 0;
    float ior = 1.5, specular = 1;
    float3 specular_color = 1;
    float transmission = 0;
    float3 sheen_color = 0;
    float sheen_roughness = 0;
    float clearcoat = 0, clearcoat_roughness = 0;
    float3 clearcoat_normal;
    float4 baked = 0; // where its alpha is 1, it stands for `diffuseLight`

    __init(float3 color, float3 normal)
    {
        this.color = color;
        this.normal = clearcoat_normal = normal;
    }
}

float fifthPower(float x) { return x * x * x * x * x; }

// Reflectance head-on, and at a grazing angle.
struct Fresnel { float3 f0, f90; }

// One glossy reflection, as seen from one direction.
struct Gloss
{
    float3 normal, view;
    float roughness, alpha, nv;
    float single;  // the part of even light that leaves perfect mirrors after one bounce
    float grazing; // and that part weighted by Schlick's term

    __init(float3 normal, float3 view, float roughness)
    {
        this.normal = normal;
        this.view = view;
        this.roughness = roughness;
        alpha = roughness * roughness;
        nv = clamp(dot(normal, view), 1e-4, 1);
        // Ratios of polynomials, fitted to the two integrals. Rows are powers of nv; columns, of alpha.
        float3 x = float3(1, nv, nv * nv), y = float3(1, alpha, alpha * alpha);
        let singleAbove = float3x3(0.947, 53.62, -36.972, -4.494, -15.716, 84.503, 92.291, -40.021, -60.293);
        let singleBelow = float3x3(1, 57.421, -40.655, -5.29, 14.32, 117.439, 93.144, -87.081, 91.525);
        let grazingAbove = float3x3(0.958, 2.936, -0.958, -2.347, -4.654, -0.007, 1.415, 1.603, 1.205);
        let grazingBelow = float3x3(1, 16.915, 64.043, 1.042, -74.007, 256.191, 11.241, 129.754, -197.637);
        single = saturate(dot(x, mul(singleAbove, y)) / dot(x, mul(singleBelow, y)));
        grazing = clamp(dot(x, mul(grazingAbove, y)) / dot(x, mul(grazingBelow, y)), 0, single);
    }

    // Schlick's reflectance, raised by the light that leaves after more than one bounce.
    Fresnel fresnel(float3 f0, float f90)
    {
        float3 gain = 1 + f0 * (1 / single - 1);
        return { f0 * gain, f90 * gain };
    }

    // The part of even light that it reflects.
    float3 albedo(Fresnel f) { return f.f0 * (single - grazing) + f.f90 * grazing; }

    // A rough lobe leans from the mirror direction towards the normal.
    float3 surroundings()
    {
        return environment(normalize(lerp(reflect(-view, normal), normal, alpha * alpha)), roughness);
    }

    // The radiance that it reflects for each unit of irradiance. A wide source widens the lobe.
    float3 reflects(Incident light, Fresnel f)
    {
        float3 halfway = (light.direction + view) * rsqrt(max(2 + 2 * dot(light.direction, view), 1e-8));
        float nl = saturate(dot(normal, light.direction)), nh = saturate(dot(normal, halfway));
        float a2 = alpha * alpha, wide = clamp(a2 + light.radius * light.radius / 8, 4e-6, 1);
        float spread = nh * nh * (wide - 1) + 1;
        float shadowing = nl * sqrt(lerp(nv * nv, 1, wide)) + nv * sqrt(lerp(nl * nl, 1, wide));
        float lobe = wide * nl / (2 * PI * spread * spread * max(shadowing, 1e-12));
        if (light.panel.solidAngle > 0) // a lobe that is narrower than a panel shows its shape
        {
            float image = light.panel.covers(reflect(-view, normal), 0.15 * light.radius + 3 * alpha)
                / light.panel.solidAngle;
            lobe = lerp(image, lobe, saturate(3 * alpha / light.radius));
        }
        return lerp(f.f0, f.f90, fifthPower(1 - saturate(dot(view, halfway)))) * lobe;
    }
}

// Fibres that stand on the surface: Estevez and Kulla's distribution, with Ashikhmin's visibility.
float sheen(Material m, float3 view, float3 direction)
{
    float sharpness = 1 / max(m.sheen_roughness * m.sheen_roughness, 0.03), nh = dot(m.normal, unit(direction + view));
    float nl = saturate(dot(m.normal, direction)), nv = clamp(dot(m.normal, view), 1e-4, 1);
    return (2 + sharpness) * pow(max(1 - nh * nh, 1e-6), sharpness / 2) * nl / (8 * PI * (nl + nv - nl * nv));
}

float sheenAlbedo(float nv, float roughness)
{
    return lerp(0.9 * fifthPower(1 - nv), 0.25 + 0.45 * (1 - nv), roughness * roughness);
}

// The light that leaves towards the eye, and an alpha that is below 1 where the material transmits.
float4 appearance(Shading s, Material m)
{
    m.occlusion *= Occluders.sky(s, m.normal);
    let base = Gloss(m.normal, s.view, m.roughness);
    float contrast = (m.ior - 1) / (m.ior + 1);
    let dielectric = base.fresnel(min(contrast * contrast * m.specular_color, 1) * m.specular, m.specular);
    let metal = base.fresnel(m.color, 1);
    let mixed = Fresnel(lerp(dielectric.f0, metal.f0, m.metallic), lerp(dielectric.f90, metal.f90, m.metallic));
    float3 entering = m.color * (1 - m.metallic) * (1 - largest(base.albedo(dielectric)));
    float3 diffuse = entering * (1 - m.transmission), ambient = environment(m.normal, 1);
    float3 fromMap = diffuse * m.baked.rgb;
    diffuse *= 1 - m.baked.a;

    bool hasSheen = any(m.sheen_color > 0), hasCoat = m.clearcoat > 0;
    let coat = Gloss(m.clearcoat_normal, s.view, m.clearcoat_roughness);
    let varnish = coat.fresnel(0.04, 1);
    float fuzz = sheenAlbedo(base.nv, m.sheen_roughness), coating = m.clearcoat * coat.albedo(varnish).x;
    float underCoat = hasCoat ? 1 - coating : 1, underSheen = hasSheen ? 1 - largest(m.sheen_color) * fuzz : 1;

    float3 fromBase = m.baked.a > 0 ? fromMap : 0;
    fromBase += m.occlusion * (base.albedo(mixed) * base.surroundings() + diffuse * ambient);
    float3 fromSheen = m.occlusion * fuzz * ambient, fromCoat = 0;
    if (hasCoat)
        fromCoat = m.occlusion * coating * coat.surroundings();
    for (uint i = 0; i < lightCount(); i++)
    {
        Incident light = incident(s, i);
        fromBase += light.irradiance
            * (base.reflects(light, mixed) + diffuse * (saturate(dot(m.normal, light.direction)) / PI));
        if (hasSheen)
            fromSheen += light.irradiance * sheen(m, s.view, light.direction);
        if (hasCoat)
            fromCoat += light.irradiance * m.clearcoat * coat.reflects(light, varnish);
    }

    // What passes but cannot show what is behind, being frosted or a tint that the stage lacks, shows the environment.
    float alpha = 1;
    if (m.transmission > 0)
    {
        float3 passing = entering * m.transmission;
        float3 clear = (TINTS ? passing : float3(lerp(-largest(-passing), largest(passing), 0.4))) * (1 - m.roughness);
        fromBase += max(passing - clear, 0) * environment(-s.view, max(m.roughness, 0.5));
        clear *= underSheen * underCoat;
        float grey = -largest(-clear);
        alpha = max(1 - grey, 1e-3);
        transmittedTint = (clear - grey) / alpha;
    }
    float3 covered = fromBase * underSheen + m.emitted + (hasSheen ? fromSheen * m.sheen_color : 0);
    return float4((covered * underCoat + fromCoat) / alpha, alpha);
}
