// Boxes around a cluster: the run of `CLUSTER` elements that is culled as one. It may span several instances.
import deltaview;
import stages.item;

Box united(Box a, Box b) { return Box(min(a.least, b.least), max(a.greatest, b.greatest)); }

// A box at any angle, as its centre and the three vectors from there to its faces.
struct OrientedBox
{
    float3 centre;
    float3x3 axes; // in columns

    __init(Box box, Placement placement)
    {
        float3 reach = (box.greatest - box.least) / 2;
        centre = placement.apply((box.least + box.greatest) / 2);
        axes = placement.linear * float3x3(reach, reach, reach);
    }

    // How far it reaches from its centre along `direction`, times that vector's length.
    float reach(float3 direction) { return dot(abs(mul(direction, axes)), 1); }

    Box aligned()
    {
        float3 half = mul(abs(axes), float3(1));
        return Box(centre - half, centre + half);
    }
}

// The elements of one of an item's clusters, numbered through its instances.
struct Span
{
    uint first, end;

    __init(Item item, uint cluster)
    {
        first = cluster * CLUSTER;
        end = min(first + CLUSTER, item.drawn * item.copies);
    }

    property bool isEmpty { get { return first >= end; } }

    uint firstInstance(Item item) { return instancePositionLayout != 0 ? first / item.drawn : 0; }
    uint lastInstance(Item item) { return instancePositionLayout != 0 ? (end - 1) / item.drawn : 0; }

    // Around its elements in one instance, in the geometry's own space. The item must have bounds.
    Box localBox(Item item, uint instance)
    {
        if (instancePositionLayout == 0)
            return item.bounds[first / CLUSTER];
        uint start = instance * item.drawn;
        return united(item.bounds[(max(first, start) - start) / CLUSTER],
                      item.bounds[(min(end - start, item.drawn) - 1) / CLUSTER]);
    }

    // In the world's axes, with the object's zero at `translation`. If `exact`, from the `arity` vertices of each
    // element.
    Box worldBox(Item item, float3 translation, uint arity, bool exact)
    {
        Box box = Box.empty();
        if (!exact && boundsLayout != 0)
        {
            for (uint instance = firstInstance(item); instance <= lastInstance(item); instance++)
            {
                Box own = localBox(item, instance);
                OrientedBox placed = OrientedBox(own, item.placement(instance, translation));
                box = own.isEmpty || !isFinite(placed.centre) ? box : united(box, placed.aligned());
            }
            return box;
        }
        for (uint nth = first; nth < end; nth++)
        {
            Placement placement = item.placement(nth / item.drawn, translation);
            uint element = item.element(nth % item.drawn);
            for (uint k = 0; k < arity; k++)
            {
                float3 point = placement.apply(
                    item.position[elementsLayout != 0 ? item.elements[element * arity + k] : element]);
                box = isFinite(point) ? united(box, Box(point, point)) : box;
            }
        }
        return box;
    }
}

// A box that many threads grow at once is six numbers, `stride` words apart, which start as zero: the greatest
// of -x, -y, -z, x, y and z, each with its bits arranged so that integers are in the order of the floats.
void grow(uint* numbers, uint stride, Box box)
{
    [ForceUnroll] for (int i = 0; i < 6; i++)
    {
        float value = i < 3 ? -box.least[i % 3] : box.greatest[i % 3];
        uint ordered = value < 0 ? ~asuint(value) : asuint(value) | 0x80000000;
        if (!box.isEmpty && ordered > numbers[i * stride])
            InterlockedMax(numbers[i * stride], ordered);
    }
}

Box grown(uint numbers[6])
{
    float values[6];
    [ForceUnroll] for (int i = 0; i < 6; i++)
        values[i] = asfloat(numbers[i] >> 31 != 0 ? numbers[i] & 0x7fffffff : ~numbers[i]);
    return numbers[0] == 0 ? Box.empty()
                           : Box(-float3(values[0], values[1], values[2]), float3(values[3], values[4], values[5]));
}
