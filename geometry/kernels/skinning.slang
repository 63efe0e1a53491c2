// What the skin kernels share.
import deltaview;

struct Affine : IRow
{
    float4 x, y, z; // rows

    float3x3 linear() { return float3x3(x.xyz, y.xyz, z.xyz); }
    float3 translation() { return float3(x.w, y.w, z.w); }

    static Affine read(uint word, Layout layout) { return load<Affine>(word); }
    void write(uint word, Layout layout) { *heapPointer<Affine>(word) = this; }
}

struct Skin
{
    Stream<Affine> palette = Stream<Affine>();
    Stream<uint> indices = Stream<uint>();
    Stream<float> weights = Stream<float>();

    // The blend of a vertex's joints; the identity if it has none.
    Affine at(uint vertex)
    {
        float4 x = 0, y = 0, z = 0;
        float total = 0;
        for (uint i = 0; i < weights.layout.width; i++)
        {
            uint place = vertex * weights.layout.width + i;
            float weight = weights.load<float>(place);
            if (weight == 0)
                continue;
            Affine joint = palette[indices.load<uint>(place)];
            x += weight * joint.x;
            y += weight * joint.y;
            z += weight * joint.z;
            total += weight;
        }
        return total > 0 ? Affine(x, y, z) : Affine(float4(1, 0, 0, 0), float4(0, 1, 0, 0), float4(0, 0, 1, 0));
    }
}
