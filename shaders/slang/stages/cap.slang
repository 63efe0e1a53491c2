// The cap of a closed mesh is a square in the plane, drawn where a sample is inside the mesh.
//
// Inside means that the triangles which a ray from the sample meets, counted by the way that they face, do not
// cancel. That leaves cavities open and joins shells that overlap. One walk of the mesh's BVH serves all the
// samples of a pixel, and nothing is built anew when the plane moves.
import deltaview.bvh;

Tree treeOf(uint at) { return Tree.over(Ref<uint>(at + CAPS_WORD + 1), (load<Item>(at).count + FAN - 1) / FAN); }

bool sectionCorner(uint at, uint instance, Placement placement, uint nth, uint corner, inout Vertex vertex, out uint element)
{
    Item item = load<Item>(at);
    LocalPlane plane = LocalPlane(item, instance, nth / 2);
    Box box = treeOf(at).box();
    float3 normal = unit(plane.equation.xyz), centre = (box.least + box.greatest) / 2, reach = (box.greatest - box.least) * 0.51;
    float3 u = perpendicular(normal), v = cross(u, normal);
    float above = dot(plane.equation, float4(centre, 1)) / dot(plane.equation.xyz, normal);
    float2 side = float2(0x16 >> 3 * (nth % 2) + corner & 1, 0x34 >> 3 * (nth % 2) + corner & 1) * 2 - 1;
    vertex = onPlane(fetchVertex(at, item.atPlace(0), placement), plane);
    vertex.local = centre - above * normal + side.x * dot(abs(u), reach) * u + side.y * dot(abs(v), reach) * v;
    vertex.relative = placement.apply(vertex.local);
    element = sectionElement(0, nth / 2);
    return abs(above) < dot(abs(normal), reach);
}

// Whether the edge, as seen along x, passes the origin on its +y side; by which way it runs.
// It is worked out from the lower end, so that both triangles of an edge agree to the last bit.
int passes(float3 a, float3 b)
{
    float3 low = a.z < b.z ? a : b, high = a.z < b.z ? b : a;
    return low.z <= 0 && high.z > 0 && low.y * high.z > low.z * high.y ? (a.z < b.z ? 1 : -1) : 0;
}

// Where the line along x through a point of the cap meets the mesh.
struct Meeting
{
    float distance = 3e38;
    uint triangle = 0;
    float2 weights = 0;

    Vertex vertex(uint at, uint instance)
    {
        Item item = load<Item>(at);
        Vertex corners[3];
        [ForceUnroll] for (uint k = 0; k < 3; k++)
        {
            Element e = item.atPlace(3 * triangle + k);
            e.instance = instance;
            corners[k] = fetchVertex(at, e, item.placement(instance));
        }
        return combine(corners[0], corners[1], corners[2], weights, 1);
    }
}

// The children of a branch whose boxes come within `reach` of the line along x through `point`.
uint nearLine(uint word, float3 point, float3 reach)
{
    Branch branch = Branch.read(word, Layout(0));
    return bitsOf(branch.low.y <= point.y + reach.y) & bitsOf(branch.high.y >= point.y - reach.y)
         & bitsOf(branch.low.z <= point.z + reach.z) & bitsOf(branch.high.z >= point.z - reach.z);
}

// Sets `coveredSamples`. The cap's data are blended between the mesh's on either side of the point, which is
// exact for data that are linear in space. Returns the nearer of those two triangles.
uint fillCap(Identity of, inout Gradient<Vertex> vertex)
{
    Item item = load<Item>(of.item);
    LocalPlane plane = LocalPlane(item, of.instance, planeOf(of.element));
    Tree tree = treeOf(of.item);
    Box box = tree.box();
    // Just on the kept side, in case the plane holds a face.
    float3 point = vertex.at.local + unit(plane.equation.xyz) * (1e-5 * largest(box.greatest - box.least));
    float3 reach = abs(vertex.dx.local) + abs(vertex.dy.local);
    int windings[8] = {};
    Meeting ahead = Meeting(), behind = Meeting();
    Walk walk = Walk(tree, point, float3(1, 0, 0));
    for (bool more = walk.level != 0; more;)
    {
        uint children = 0;
        if (walk.level != 0)
            children = nearLine(tree.levels[walk.level] + walk.row * Branch.WORDS, point, reach);
        else
        {
            Leaf leaf = Leaf.read(tree.levels[0] + walk.row * Leaf.WORDS, Layout(0));
            [ForceUnroll] for (uint sample = 0; sample < 8; sample++)
            {
                if (sample >= SAMPLES)
                    break;
                float2 offset = sampleOffset(sample);
                float3 from = point + offset.x * vertex.dx.local + offset.y * vertex.dy.local;
                for (uint lane = 0; lane < min(FAN, item.count - FAN * walk.row); lane++)
                {
                    float3 a = leaf.a[lane] - from, b = leaf.b[lane] - from, c = leaf.c[lane] - from;
                    int facing = passes(a, b) + passes(b, c) + passes(c, a);
                    if (facing == 0)
                        continue;
                    float3 weights = abs(float3(cross(b, c).x, cross(c, a).x, cross(a, b).x));
                    weights /= max(weights.x + weights.y + weights.z, 1e-37);
                    float x = dot(weights, float3(a.x, b.x, c.x));
                    Meeting meeting = Meeting(abs(x), FAN * walk.row + lane, weights.yz);
                    windings[sample] += x > 0 ? facing : 0;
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
    coveredSamples = 0;
    [ForceUnroll] for (uint sample = 0; sample < 8; sample++)
        coveredSamples |= uint(windings[sample] != 0) << sample;
    if (behind.distance == 3e38) // the mesh is open here, and has no inside
        coveredSamples = 0;
    if (coveredSamples == 0)
        return 0;

    Ref<uint> order = load<Ref<uint>>(of.item + CAPS_WORD);
    Meeting nearer = ahead, farther = behind;
    if (behind.distance < ahead.distance)
    {
        nearer = behind;
        farther = ahead;
    }
    nearer.triangle = order[nearer.triangle];
    farther.triangle = order[farther.triangle];
    Vertex far = farther.vertex(of.item, of.instance);
    float share = nearer.distance / (nearer.distance + farther.distance);
    Vertex inside = combine(nearer.vertex(of.item, of.instance), far, far, float2(share, 0), 1);
    inside.relative = vertex.at.relative;
    inside.local = vertex.at.local;
    vertex.at = onPlane(inside, plane);
    return nearer.triangle;
}
