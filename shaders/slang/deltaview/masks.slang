// Alpha masks, for rays. A ray cannot call another object's `shade`, so it multiplies all that the shader marks
// `[Alpha]`. Where the device cannot index textures, their alpha is read from copies in the heap.
import deltaview.frame;
import deltaview.shading;
import deltaview.streams;
import deltaview.textures;

static const uint REPEATED = 0, MIRRORED = 1, CLAMPED = 2;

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
        return (texels[y * ((width + 3) / 4) + x / 4] >> 8 * (x % 4) & 255) / 255.0;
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
}

// A point of a triangle of an item.
struct MaskedPoint
{
    uint item, instance, triangle;
    float2 weights;

    bool isCutBy(uint maskWord)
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
        return alpha < load<Style>(block).alpha_cutoff;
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
