// The light that comes out of a white, cloudy body, by one random walk through it in each pass.
import deltaview;
import deltaview.trace;
import gathering;
import passes;

struct Inputs { float3 normal; }
struct Parameters { Passes passes; float distance; uint only; }

static const uint MOST_STEPS = 64; // a walk that is still inside after these does not count

float4 shade(Inputs v, Parameters p, Shading s)
{
    Random random = randomAt(s);
    Ray ray = leaving(s, p.passes.direction(s, -v.normal, p.passes.begin, random));
    ray.only = p.only;
    ray.solid = EVERY_OBJECT;
    Hit hit = {};
    for (uint step = 0; step < MOST_STEPS && !hit.found; step++)
    {
        ray.reach = -p.distance * log(1 - random.next());
        hit = closestHit(ray);
        ray.origin += hit.distance * ray.direction;
        ray.direction = coneDirection(ray.direction, -1, random.pair());
    }
    if (!hit.found)
        return 0;
    s.relative = ray.origin;
    s.position = ray.origin + frame.eye;
    s.face_normal = -hit.face_normal;
    float3 outwards = cosineDirection(s.face_normal, random.pair());
    float3 sky = anyHit(leaving(s, outwards)) ? float3(0) : skyLight(outwards);
    return float4(directLight(s, s.face_normal, 0, 1, random) + sky, 1);
}
