// Whether points are inside a closed mesh, for caps and for the rays that hit them.
//
// Inside means that the triangles which a ray from the point meets, counted by the way that they face, do not
// cancel. That leaves cavities open and joins shells that overlap. The ray runs along the mesh's x axis.
import deltaview.bvh;
import deltaview.streams;

// Where the line along x through a point meets the mesh.
struct Meeting
{
    float distance = 3e38;
    uint place = 0; // of its triangle, in the tree's order
    float2 weights = 0;
}

// Whether the edge, as seen along x, passes the origin on its +y side; by which way it runs.
// It is worked out from the lower end, so that both triangles of an edge agree to the last bit.
int passes(float3 a, float3 b)
{
    float3 low = a.z < b.z ? a : b, high = a.z < b.z ? b : a;
    return low.z <= 0 && high.z > 0 && low.y * high.z > low.z * high.y ? (a.z < b.z ? 1 : -1) : 0;
}

// The children of a branch whose boxes come within `reach` of the line along x through `point`.
uint nearLine(uint word, float3 point, float3 reach)
{
    Branch branch = Branch.read(word, Layout(0));
    return bitsOf(branch.low.y <= point.y + reach.y) & bitsOf(branch.high.y >= point.y - reach.y)
         & bitsOf(branch.low.z <= point.z + reach.z) & bitsOf(branch.high.z >= point.z - reach.z);
}

struct Interior
{
    uint inside; // a bit for each point
    Meeting nearer, farther; // the surface on either side of them

    // Of the first `count` of some points, which are within `reach` of `centre`. One walk serves them all.
    static Interior of<let N : int>(Tree tree, uint triangles, float3 centre, float3 reach,
                                    float3 points[N], uint count)
    {
        int windings[N] = {};
        Meeting ahead = Meeting(), behind = Meeting();
        Walk walk = Walk(tree, centre, float3(1, 0, 0));
        for (bool more = walk.level != 0; more;)
        {
            uint children = 0;
            if (walk.level != 0)
                children = nearLine(tree.levels[walk.level] + walk.row * Branch.WORDS, centre, reach);
            else
            {
                Leaf leaf = Leaf.read(tree.levels[0] + walk.row * Leaf.WORDS, Layout(0));
                [ForceUnroll] for (uint i = 0; i < N; i++)
                {
                    if (i >= count)
                        break;
                    for (uint lane = 0; lane < min(FAN, triangles - FAN * walk.row); lane++)
                    {
                        float3 a = leaf.a[lane] - points[i], b = leaf.b[lane] - points[i], c = leaf.c[lane] - points[i];
                        int facing = passes(a, b) + passes(b, c) + passes(c, a);
                        if (facing == 0)
                            continue;
                        float3 weights = abs(float3(cross(b, c).x, cross(c, a).x, cross(a, b).x));
                        weights /= max(weights.x + weights.y + weights.z, 1e-37);
                        float x = dot(weights, float3(a.x, b.x, c.x));
                        Meeting meeting = Meeting(abs(x), FAN * walk.row + lane, weights.yz);
                        windings[i] += x > 0 ? facing : 0;
                        if (x > 0 && x < ahead.distance)
                            ahead = meeting;
                        if (x <= 0 && -x < behind.distance)
                            behind = meeting;
                    }
                }
            }
            if (children != 0)
                walk.descend(children, children);
            else if (any(walk.pending != 0))
                walk.resume();
            else
                more = false;
        }
        Interior result = { 0, ahead, behind };
        if (behind.distance < ahead.distance)
            result = { 0, behind, ahead };
        [ForceUnroll] for (uint i = 0; i < N; i++) // with nothing behind, the mesh is open here and has no inside
            result.inside |= uint(windings[i] != 0 && behind.distance != 3e38) << i;
        return result;
    }
}

// A point of a plane is tested this share of the mesh's size to the kept side, in case the plane holds a face.
static const float KEPT_SIDE = 1e-5;
