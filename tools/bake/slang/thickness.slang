// How far rays go inwards before they come out again. Those that escape through a hole do not count.
import deltaview;
import deltaview.trace;
import passes;

struct Inputs { float3 normal; }
struct Parameters { Passes passes; float distance; uint only; }

float4 shade(Inputs v, Parameters p, Shading s)
{
    Random random = randomAt(s);
    float4 sum = 0;
    for (uint i = p.passes.begin; i < p.passes.end; i++)
    {
        Ray ray = leaving(s, p.passes.direction(s, -v.normal, i, random));
        ray.only = p.only;
        ray.solid = EVERY_OBJECT;
        Hit hit = closestHit(ray);
        sum += hit.found ? float4(min(hit.distance, p.distance), 0, 0, 1) : float4(0);
    }
    return sum;
}
