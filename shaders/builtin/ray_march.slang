import deltaview;

struct Parameters
{
    [Default(0, 1)] float2 limits; // less the origin of `values`
    [Default(8)] [Range(0, 1e20)] float density;
    [Default(1)] [Range(0, 64)] float ramp;
    Texture palette;
    Volume values;
}

float4 medium(Parameters p, Voxel v)
{
    float value = p.values.sampleRelative(v.uvw), along = placeBetween(value, p.limits);
    if (!isFinite(value))
        return 0;
    float4 color = p.palette.sample(float2(along + 2e-6, 0.5)); // binned as in color_map.slang, and as its bar is
    return color * float4(1, 1, 1, p.density * (p.ramp == 0 ? 1 : along > 0 ? pow(along, p.ramp) : 0));
}
