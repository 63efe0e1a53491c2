// The cap of a closed mesh is a square in the plane, drawn where a sample is inside the mesh.
// Nothing is built anew when the plane moves.
import deltaview.bvh;
import deltaview.interior;

Tree treeOf(uint at) { return Tree.over(Ref<uint>(at + CAPS_WORD + 1), (load<Item>(at).count + FAN - 1) / FAN); }

bool sectionCorner(uint at, uint instance, Placement placement, uint nth, uint corner, inout Vertex vertex,
                   out uint element)
{
    Item item = load<Item>(at);
    LocalPlane plane = LocalPlane(item, instance, nth / 2);
    Box box = treeOf(at).box();
    float3 normal = unit(plane.equation.xyz), centre = (box.least + box.greatest) / 2,
           reach = (box.greatest - box.least) * 0.51;
    float3 u = perpendicular(normal), v = cross(u, normal);
    float above = dot(plane.equation, float4(centre, 1)) / dot(plane.equation.xyz, normal);
    float2 side = float2(0x16 >> 3 * (nth % 2) + corner & 1, 0x34 >> 3 * (nth % 2) + corner & 1) * 2 - 1;
    vertex = onPlane(fetchVertex(at, item.atPlace(0), placement), plane);
    vertex.local = centre - above * normal + side.x * dot(abs(u), reach) * u + side.y * dot(abs(v), reach) * v;
    vertex.relative = placement.apply(vertex.local);
    element = sectionElement(0, nth / 2);
    return abs(above) < dot(abs(normal), reach);
}

Vertex vertexAt(Meeting meeting, uint triangle, Identity of)
{
    Item item = load<Item>(of.item);
    Vertex corners[3];
    [ForceUnroll] for (uint k = 0; k < 3; k++)
    {
        Element e = item.atPlace(3 * triangle + k);
        e.instance = of.instance;
        corners[k] = fetchVertex(of.item, e, item.placement(of.instance));
    }
    return combine(corners[0], corners[1], corners[2], meeting.weights, 1);
}

// Sets `coveredSamples`. The cap's data are blended between the mesh's on either side of the point, which is
// exact for data that are linear in space. Returns the nearer of those two triangles.
uint fillCap(Identity of, inout Gradient<Vertex> vertex)
{
    Item item = load<Item>(of.item);
    LocalPlane plane = LocalPlane(item, of.instance, planeOf(of.element));
    Tree tree = treeOf(of.item);
    Box box = tree.box();
    float3 centre = vertex.at.local + unit(plane.equation.xyz) * (KEPT_SIDE * largest(box.greatest - box.least));
    float3 samples[MOST_SAMPLES];
    [ForceUnroll] for (uint i = 0; i < MOST_SAMPLES; i++)
        samples[i] = centre + sampleOffset(i).x * vertex.dx.local + sampleOffset(i).y * vertex.dy.local;
    float3 reach = abs(vertex.dx.local) + abs(vertex.dy.local);
    Interior interior = Interior.of(tree, item.count, centre, reach, samples, SAMPLES);
    coveredSamples = interior.inside;
    if (coveredSamples == 0)
        return 0;

    Ref<uint> order = load<Ref<uint>>(of.item + CAPS_WORD);
    Meeting nearer = interior.nearer, farther = interior.farther;
    Vertex far = vertexAt(farther, order[farther.place], of);
    float share = nearer.distance / (nearer.distance + farther.distance);
    Vertex inside = combine(vertexAt(nearer, order[nearer.place], of), far, far, float2(share, 0), 1);
    inside.relative = vertex.at.relative;
    inside.local = vertex.at.local;
    vertex.at = onPlane(inside, plane);
    return order[nearer.place];
}
