// What the morph kernels share. `offsets` has a row for each vertex, with all its targets.
import deltaview;

struct Morphing
{
    Stream<float4> base;
    Stream<float3> offsets;
    Stream<float> weights;

    float4 at(uint vertex)
    {
        float4 value = base[vertex];
        for (uint target = 0; target < weights.count; target++)
            if (weights[target] != 0)
                value.xyz += weights[target] * offsets.load<float3>(vertex * weights.count + target);
        return value;
    }
}
