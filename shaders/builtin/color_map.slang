// Parameters whose names begin with an underscore are set by ColorMap in colormaps.py, or by the renderer.
import deltaview;

static const float NO_LABEL = 1e38;

// All but `value` and `normal` are absent from most geometries. See geometry/columns.py.
struct Inputs
{
    float3 value;
    [When("lit")] float3 normal;
    [Default(0)] float column;
    [Default(0)] int3 column_origin;
    [When("_has_labels")] [Nearest] [Default(1e38)] float3 label;
    [Default(0)] [Ddx("value")] float3 value_dx;
    [Default(0)] [Ddy("value")] float3 value_dy;
    [Default(0)] [Ddx("column")] float column_dx;
    [Default(0)] [Ddy("column")] float column_dy;
}

struct Parameters
{
    [Default(0, 1)] float2 limits;
    float2 _limits_low; // what float32 leaves out of them
    uint2 _categories; // the heap word of their table, which ascends, and its rows
    [Default(0.5, 0.5, 0.5)] [Color] [Alpha] float4 nan_color;
    [Default(0.05, 0.05, 0.06)] [Color] float4 isoline_color;
    [Default(1)] [Range(0, 255)] float isoline_width;
    [Default(1)] [Specialized] bool lit;
    [Specialized] bool _magnitude;
    [Specialized] uint _component;
    [Specialized] bool _logarithmic;
    [Specialized] bool _categorical;
    [Specialized] uint _isolines; // the intervals between them
    bool _has_labels;
    [Alpha] Texture palette;
}

struct Category
{
    float2 value; // a high and a low part
    float4 color;
}

// A value as `relative` plus an origin in two parts, so that one far from zero keeps its digits.
struct Number
{
    float relative;
    float2 origin;

    property float rounded { get { return origin.x + relative; } }

    // `max` stops compilers from reordering the sums.
    float minus(float2 other) { return max(max(origin.x - other.x, -3e38) + (origin.y - other.y), -3e38) + relative; }
}

float partOf(float3 row, Parameters p) { return p._component == 0 ? row.x : p._component == 1 ? row.y : row.z; }

Number numberOf(Inputs v, Parameters p)
{
    bool isLabel = asuint(v.label.x) != asuint(NO_LABEL);
    if (v.column_origin.z != 0)
        return { isLabel ? v.label.x : v.column, asfloat(v.column_origin.xy) };
    float3 row = isLabel ? v.label : v.value;
    return { p._magnitude ? length(row) : partOf(row, p), float2(0) };
}

// The change of the number to the next pixel along x and y.
float2 slopeOf(Inputs v, Parameters p)
{
    if (v.column_origin.z != 0)
        return float2(v.column_dx, v.column_dy);
    return p._magnitude ? mul(float2x3(v.value_dx, v.value_dy), unit(v.value))
                        : float2(partOf(v.value_dx, p), partOf(v.value_dy, p));
}

float4 categoryColor(Number number, Parameters p)
{
    Ref<Category> table = Ref<Category>(p._categories.x);
    float rounding = 6.1e-8 * abs(number.relative);
    uint at = 0;
    for (uint count = p._categories.y; count > 1; count -= count / 2)
        at += number.minus(table[at + count / 2].value) >= -rounding ? count / 2 : 0;
    return p._categories.y > 0 && abs(number.minus(table[at].value)) <= rounding ? table[at].color : p.nan_color;
}

// From 0 at the first limit to 1 at the second, and how fast that grows with the number.
float2 placeOf(Number number, Parameters p)
{
    float2 first = float2(p.limits.x, p._limits_low.x);
    float along = p._logarithmic ? log(number.rounded) - log(first.x) : number.minus(first);
    float span = p._logarithmic ? log(p.limits.y) - log(first.x)
                                : Number(0, float2(p.limits.y, p._limits_low.y)).minus(first);
    if (span == 0) // between equal limits lies the middle
        return float2(abs(along) <= 1e-6 * (p._logarithmic ? 1 : abs(number.relative)) ? 0.5 : 0.5 + sign(along), 0);
    return float2(along, p._logarithmic ? 1 / number.rounded : 1) / span;
}

// How much of the pixel the lines between the intervals cover.
float isolineCover(float place, float slope, Parameters p)
{
    float line = clamp(round(place * p._isolines), 1, p._isolines - 1), width = p.isoline_width * frame.pixelRatio;
    float pixels = abs(place - line / p._isolines) / slope;
    return slope > 1e-7 ? saturate(width / 2 + 0.5 - pixels) * saturate(width) : 0;
}

float4 baseColor(Inputs v, Parameters p)
{
    Number number = numberOf(v, p);
    if (!isFinite(number.relative) || (p._logarithmic && number.rounded <= 0))
        return p.nan_color;
    if (p._categorical)
        return categoryColor(number, p);
    // A value on the edge between two bins belongs to the upper, even after a few steps of rounding.
    float2 place = placeOf(number, p);
    float bins = p.palette.size().x, bin = floor((saturate(place.x) + 2e-6) * bins);
    float4 color = p.palette.sample(float2((min(bin, bins - 1) + 0.5) / bins, 0.5));
    if (p._isolines > 1)
        color.rgb = lerp(color.rgb, p.isoline_color.rgb,
                         p.isoline_color.a * isolineCover(place.x, length(slopeOf(v, p) * place.y), p));
    return color;
}

float3 albedo(Inputs v, Parameters p, Shading s) { return baseColor(v, p).rgb; }

float4 shade(Inputs v, Parameters p, Shading s)
{
    return baseColor(v, p) * float4(p.lit ? diffuseLight(s, v.normal) : 1, 1);
}
