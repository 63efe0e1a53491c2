// Aims each path at the nearest surface along its normal, either way, that faces the way it does.
// `throughput.x` is the share of the reach at which the best so far was found.
import deltaview;
import deltaview.trace;
import paths;

struct Arguments
{
    Sheet sheet;
    uint only, ignored; // as in `Ray`
    float reach;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(GROUP, 1, 1)]
void main(uint3 id: SV_DispatchThreadID)
{
    uint thread = threadNumber(id);
    if (thread >= arguments.sheet.count)
        return;
    Path* path = arguments.sheet.paths + thread;
    Shading s = shadingAt(*path);
    for (int way = -1; way <= 1; way += 2)
    {
        Ray ray = leaving(s, -way * path.normal); // from just behind, to find a surface that coincides
        ray = Ray(ray.origin, way * path.normal, path.throughput.x * arguments.reach,
                  arguments.only, arguments.ignored, EVERY_OBJECT);
        Hit hit = closestHit(ray);
        if (hit.found && hit.front == (way < 0))
        {
            aim(path, ray, hit);
            path.front = 1;
            path.throughput.x = hit.distance / arguments.reach;
        }
    }
}
