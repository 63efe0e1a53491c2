// A render item, and how its elements are found and placed. Every stage that draws or culls uses this.
import deltaview;

[SpecializationConstant] const uint elementsLayout = 0;
[SpecializationConstant] const uint triangleCornerLayout = 0;
[SpecializationConstant] const uint boundsLayout = 0;
[SpecializationConstant] const uint instancePositionLayout = 0;
[SpecializationConstant] const uint instanceRotationLayout = 0;
[SpecializationConstant] const uint instanceScaleLayout = 0;
[SpecializationConstant] const uint sizeLayout = 0;
[SpecializationConstant] const bool IS_WIDE = false; // lines or points
[SpecializationConstant] const bool IS_BIASED = false;
[SpecializationConstant] const bool IS_SUBSET = false;
[SpecializationConstant] const bool IS_OFFSET = false;
[SpecializationConstant] const uint SIDE = 0;
static const uint BOTH_SIDES = 0, FRONT_SIDE = 1;
static const float WIDEST = 255; // of a point or a line, in pixels

// Followed in the heap by its object's `Planes`.
struct Extras
{
    float3 origin; // of the geometry that instances copy
}

// A stream whose rows the host has checked.
Stream<T> checked<T : IRow>(uint word, uint layout) { return Stream<T>(word, 0xffffffff, Layout(layout)); }

// From an object's space, or an instance's, to relative positions.
struct Placement
{
    float3x3 linear;
    float3 translation;

    float3 apply(float3 local) { return mul(linear, local) + translation; }

    bool mirrors()
    {
        float determinant;
        cofactors(linear, determinant);
        return determinant < 0;
    }

    // Of a direction whose length is near 1.
    float3 normal(float3 local)
    {
        float determinant;
        float3 turned = mul(cofactors(linear, determinant), local);
        return turned * (rsqrt(max(dot(turned, turned), 1e-37)) * (determinant < 0 ? -1 : 1));
    }
}

// Followed in the heap by a word for each of its shader's inputs, and for each stream that passes demand.
struct Item
{
    uint firstCluster;
    uint object; // its slot
    uint block;  // a `Style`, then the shader's parameters
    Ref<Extras> extras;
    Ref<uint> subset; // the elements that it draws
    uint subsetCount;
    uint order; // among its object's items

    uint count; // of triangles, segments or points
    uint instances;
    Ref<float3> position;
    Ref<uint> elements;
    uint triangleCorner, corner;
    Ref<Box> bounds;
    Ref<float3> instancePosition;
    uint instanceRotation, instanceScale, size;

    property Planes planes { get { return Planes(extras.word + sizeof(Extras) / 4); } }
    property uint drawn { get { return IS_SUBSET ? subsetCount : count; } }
    property uint copies { get { return instancePositionLayout != 0 ? instances : 1; } }
    property uint clusters { get { return (drawn * copies + CLUSTER - 1) / CLUSTER; } }

    uint element(uint nth) { return IS_SUBSET ? subset[nth] : nth; }

    Element atPlace(uint place)
    {
        uint row = triangleCornerLayout != 0 ? Ref<uint>(triangleCorner)[place] : place;
        uint face = triangleCornerLayout != 0 ? Ref<uint2>(corner)[row].y : place / 3;
        return Element(row, elements[place], row, face, 0);
    }

    // Of a point, or of a line at one end: in pixels, or in multiples of the shader's `world_size`.
    float sizeAt(Element e)
    {
        Style style = fetch<Style>(block);
        float asked = sizeLayout != 0 ? checked<float>(size, sizeLayout)[e] : style.world_size > 0 ? 1 : style.size;
        return isFinite(asked) ? asked : 0;
    }

    // The width in pixels of something of a size at a place. Nothing is drawn for one that is not above 0.
    float width(float asked, float3 relative)
    {
        float unit = fetch<Style>(block).world_size;
        return min(asked * (unit > 0 ? unit / max(pixelSize(relative), 1e-30) : frame.pixelRatio),
                   WIDEST * frame.pixelRatio);
    }

    float width(Element e, float3 relative) { return width(sizeAt(e), relative); }

    // A bound on all its widths.
    float widest()
    {
        Style style = fetch<Style>(block);
        return frame.pixelRatio * (sizeLayout != 0 || style.world_size > 0 ? WIDEST : style.size);
    }

    Placement placement(uint instance)
    {
        return placement(instance, frame.objects[object].from(frame.eye, frame.eyeLow));
    }

    // With the object's zero at `translation`.
    Placement placement(uint instance, float3 translation)
    {
        Placement p = { frame.objects[object].linear(), translation };
        if (instancePositionLayout != 0)
            p.translation = p.apply(instancePosition[instance]);
        if (instanceRotationLayout != 0)
            p.linear = mul(p.linear, rotation(checked<float4>(instanceRotation, instanceRotationLayout)[instance]));
        if (instanceScaleLayout != 0)
        {
            float3 scale = checked<float3>(instanceScale, instanceScaleLayout)[instance];
            scale = Layout(instanceScaleLayout).width == 1 ? scale.xxx : scale;
            p.linear *= float3x3(scale, scale, scale);
        }
        if (IS_OFFSET)
            p.translation = p.apply(extras[0].origin);
        return p;
    }
}

// A table of items, whose clusters are numbered through it.
struct Batch
{
    uint word, rows, stride, clusters;

    uint itemAt(uint row) { return word + row * stride; }
    uint rowOf(uint cluster) { return search(Ref<uint>(word), rows, stride, cluster); }

    // Draws are numbered through the rows of each view in turn. Selects the view of one, and gives its item.
    uint selectDraw(uint draw)
    {
        selectView(draw / rows);
        return itemAt(draw - viewIndex() * rows);
    }
}

// What one draw of an item with instances draws.
struct InstanceRange
{
    uint draw; // as `selectDraw` takes it
    uint first;
}

bool drawsSide(bool front) { return SIDE == BOTH_SIDES || front == (SIDE == FRONT_SIDE); }

float pixelSize(float3 relative) { return frame.pixelScale * toClip(relative).w; }

// Moving along the ray keeps the pixel.
float4 nearer(float3 relative, float pixels)
{
    float distance = pixels * pixelSize(relative);
    return toClip(relative
                  + towardsEye(relative) * (frame.orthographic != 0 ? distance : min(distance, length(relative) / 2)));
}
