// Adds the lights at each path's point, and sends it on in one direction, to a surface or the sky.
import deltaview;
import deltaview.trace;
import gathering;
import paths;

struct Arguments
{
    Sheet sheet;
    uint sample, samples, bounce;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id);
    if (thread >= arguments.sheet.count)
        return;
    Path* path = arguments.sheet.paths + thread;
    bool isFirst = arguments.bounce == 0;
    if ((!isFirst && path.item == 0) || largest(path.throughput) <= 0)
    {
        path.item = 0;
        return;
    }
    uint texel = arguments.sheet.texel(thread);
    uint sample = isFirst ? arguments.sample : 0, samples = isFirst ? arguments.samples : 1;
    Random random = Random(uint2(texel, arguments.bounce), frame.sampleIndex);
    Shading s = shadingAt(*path);
    float3 light = directLight(s, path.normal, sample, samples, random);
    float3 direction = scattered(s, path.normal, stratified(sample, samples, random.pair()));
    Ray ray = leaving(s, direction);
    Hit hit = closestHit(ray);
    light += hit.found ? float3(0) : skyLight(direction);
    arguments.sheet.sums[texel] += float4(isFinite(light) ? path.throughput * light : 0, isFirst ? 1 : 0);
    aim(path, ray, hit);
}
