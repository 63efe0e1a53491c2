// Alpha, for rays, which cannot call another object's `shade`. They multiply the factors of an `[AlphaProduct]`,
// and read any other alpha from a micromap. Where the device cannot index textures, the heap has their alpha.
import deltaview.frame;
import deltaview.shading;
import deltaview.streams;
import deltaview.textures;

static const float CUT_OUT = -1; // in place of an opacity, where nothing is drawn
static const uint HOLE = 0;      // the same in a micromap
static const uint REPEATED = 0, MIRRORED = 1, CLAMPED = 2;

float byteAt(Ref<uint> words, uint nth) { return words[nth / 4] >> 8 * (nth % 4) & 255; }

uint wrapped(int texel, int size, uint wrap)
{
    if (wrap == CLAMPED)
        return clamp(texel, 0, size - 1);
    uint period = wrap == MIRRORED ? 2 * size : size, turned = uint(texel + int(period)) % period;
    return turned < size ? turned : period - 1 - turned;
}

// One factor of alpha: a number or a texture in the shader's parameters.
struct AlphaFactor
{
    uint parameter;   // its word in the block
    uint isTexture;
    Ref<uint> texels; // a byte each, in rows of whole words
    int width, height;
    uint wrapU, wrapV, nearest;

    float texel(int2 at)
    {
        uint x = wrapped(at.x, width, wrapU), y = wrapped(at.y, height, wrapV);
        return byteAt(Ref<uint>(texels.word + y * ((width + 3) / 4)), x) / 255;
    }

    float sample(float2 uv)
    {
        // Within one period of any wrap, so that texel numbers stay small.
        uv = select(uint2(wrapU, wrapV) == CLAMPED, saturate(uv), 2 * frac(uv / 2));
        float2 place = uv * float2(width, height) - 0.5;
        place = nearest != 0 ? floor(place + 0.5) : place;
        float sum = 0;
        for (int i = 0; i < 4; i++)
        {
            float2 corner = floor(place) + float2(i & 1, i >> 1), shares = 1 - abs(place - corner);
            sum += shares.x * shares.y * texel(int2(corner));
        }
        return sum;
    }
}

// Where the items of one batch keep what their alpha comes from. Its factors follow it in the heap.
struct AlphaMask
{
    uint block, elements, triangleCorner, corner; // words of an item
    uint color, uv, uv1;
    uint colorLayout, uvLayout, uv1Layout;
    uint factors;
    uint isMasked, isTranslucent;
}

// The opacity of one copy's triangles, as its shader computed it. Each is divided into `side` squared small ones,
// with a byte each. Those that point the other way are folded over, so that together they fill a square.
struct Micromap
{
    Ref<uint> cells;
    uint side;

    static uint encoded(float opacity) { return 1 + uint(254 * opacity + 0.5); }

    float opacity(uint triangle, float2 weights)
    {
        float2 place = clamp(weights, 0, 0.999999) * side;
        uint2 cell = uint2(place);
        if (frac(place.x) + frac(place.y) > 1 && cell.x + cell.y + 1 < side)
            cell = side - 1 - cell;
        float stored = byteAt(cells, (triangle * side + cell.y) * side + cell.x);
        return stored == HOLE ? CUT_OUT : (stored - 1) / 254;
    }

    // The weights of the point of a cell that `random` (0 to 1) picks.
    float2 pointIn(uint nth, float2 random)
    {
        uint2 cell = uint2(nth, nth / side) % side;
        float2 weights = (cell + (random.x + random.y > 1 ? 1 - random : random)) / side;
        return cell.x + cell.y < side ? weights : 1 - weights;
    }
}

// A point of a triangle of an item.
struct MaskedPoint
{
    uint item, instance, triangle;
    float2 weights;

    float opacityBy(uint maskWord)
    {
        AlphaMask mask = load<AlphaMask>(maskWord);
        uint block = Ref<uint>(item)[mask.block];
        float alpha = read(mask, mask.color, mask.colorLayout).a;
        for (uint i = 0; i < mask.factors; i++)
        {
            AlphaFactor factor = Ref<AlphaFactor>(maskWord + sizeof(AlphaMask) / 4)[i];
            if (factor.isTexture == 0)
            {
                alpha *= load<float>(block + factor.parameter);
                continue;
            }
            Texture map = load<Texture>(block + factor.parameter);
            bool first = (map.flags & SECOND_UV) == 0;
            float3 uv = float3(read(mask, first ? mask.uv : mask.uv1, first ? mask.uvLayout : mask.uv1Layout).xy, 1);
            float2 at = float2(dot(map.u, uv), dot(map.v, uv));
            alpha *= INDEXES_TEXTURES ? textureTable[NonUniformResourceIndex(map.slot - 1)].SampleLevel(at, 0).a
                                      : factor.sample(at);
        }
        if (mask.isMasked != 0 && alpha < load<Style>(block).alpha_cutoff)
            return CUT_OUT;
        return mask.isTranslucent != 0 ? saturate(alpha) : 1;
    }

    // One of the shader's inputs, interpolated.
    float4 read(AlphaMask mask, uint input, uint layout)
    {
        float4 sum = float4(0, 0, 0, 1), first = 0;
        Ref<uint> words = Ref<uint>(item);
        let stream = Stream<float4>(words[input], 0xffffffff, Layout(layout));
        for (uint k = 0; k < 3 && stream.present; k++)
        {
            uint place = 3 * triangle + k, corners = words[mask.triangleCorner];
            Element e = Element(place, Ref<uint>(words[mask.elements])[place], place, triangle, instance);
            if (corners != 0)
            {
                e.corner = Ref<uint>(corners)[place];
                e.face = Ref<uint2>(words[mask.corner])[e.corner].y;
            }
            float4 value = stream[e];
            first = k == 0 ? value : first;
            sum = k == 0 ? value : sum + (value - first) * (k == 1 ? weights.x : weights.y);
        }
        return sum;
    }
}
