// The lines and the texts of `dv.Axes`, which core/update/ticked_box.py builds. Which walls and edges show, and
// which numbers have room, is decided here for each view, so that a camera move uploads nothing.
import deltaview;

static const int WALL = 0, TICK = 1, TEXT = 2;
static const int TEXTS = 8; // for each axis: its title, then its numbers

[Guide]
struct Inputs
{
    float3 place;  // in the box, from -1 to 1
    int3 part;     // WALL, TICK or TEXT; the axis; for a wall its side, -1 or 1, and for a text its number
    float2 detail; // which corner of a text, from 0 to 1; or the opacity of a line, and 0
    [Default(0)] float2 uv;
}

struct Parameters
{
    [Color] float4 color;
    float3 reach; // half the box's sides
    float gap;    // in pixels: a tick's length, and the least space round a text
    float4 texts[3 * TEXTS]; // the place along the axis, the width and the height, and which multiple of the step it is
    Texture atlas;
}

float3 axisOf(int axis) { return float3(axis == 0, axis == 1, axis == 2); }

// The edge that an axis is ticked on: of its four, the one farthest towards the bottom left of the picture.
struct Edge
{
    float3 middle, along; // relative to the eye; from there to the far end
    float2 direction, outwards; // on the screen
    float pixels;

    __init(float3 centre, float3 reach, int axis)
    {
        along = reach * axisOf(axis);
        float2 span = pixelAt(centre + 0.01 * along) - pixelAt(centre - 0.01 * along);
        outwards = unit(float3(-span.y, span.x, 0)).xy;
        outwards *= dot(outwards, float2(-0.4, 1)) < 0 ? -1 : 1;
        middle = centre;
        float best = -3e38;
        for (int i = 0; i < 4; i++)
        {
            float3 other = centre
                + reach * (axisOf((axis + 1) % 3) * (i % 2 * 2 - 1) + axisOf((axis + 2) % 3) * (i / 2 * 2 - 1));
            // The nearer of two.
            float score = dot(pixelAt(other), outwards) - 0.01 * dot(unit(other - centre), frame.forward);
            middle = score > best ? other : middle;
            best = max(score, best);
        }
        span = pixelAt(middle + along) - pixelAt(middle - along);
        pixels = min(toClip(middle + along).w, toClip(middle - along).w) > 0 ? length(span) : 0;
        direction = span / max(pixels, 1e-20);
        outwards = float2(-direction.y, direction.x) * (dot(outwards, float2(-direction.y, direction.x)) < 0 ? -1 : 1);
    }

    float3 at(float place) { return middle + place * along; }
    bool isLong(Parameters p) { return pixels > 4 * p.gap; }

    // How far a text reaches outwards from its middle.
    float depthOf(float2 size) { return dot(abs(outwards), size) / 2; }
}

float2 pixelAt(float3 relative) { return toPixel(toClip(relative)) - frame.jitter; }

// The point at the depth of `relative` that is drawn at `pixel`.
float3 movedTo(float3 relative, float2 pixel)
{
    float4 clip = toClip(relative);
    return unproject(pixel, clip.z / clip.w);
}

// Whether the text numbered `wanted` has room, and its top left corner. Titles are placed first, and then each
// axis's numbers: as many as fit evenly, less any that would touch a text that is already there.
bool placeText(float3 centre, Parameters p, int wanted, out float3 anchor, out float2 corner)
{
    float4 taken[3 * TEXTS]; // middles and sizes
    int count = 0;
    anchor = centre;
    corner = 0;
    for (int turn = 0; turn < 6; turn++)
    {
        int first = turn % 3 * TEXTS;
        Edge edge = Edge(centre, p.reach, turn % 3);
        float2 largest = 0;
        float spacing = 3e38;
        for (int i = first + 1; i < first + TEXTS && p.texts[i].y > 0; i++)
        {
            largest = max(largest, p.texts[i].yz);
            if (i > first + 1)
                spacing = min(spacing, distance(pixelAt(edge.at(p.texts[i].x)), pixelAt(edge.at(p.texts[i - 1].x))));
        }
        float2 needed = (largest + float2(p.gap, 0)) / max(abs(edge.direction), 1e-6);
        int stride = int(clamp(ceil(min(needed.x, needed.y) / spacing), 1, TEXTS));
        for (int i = first + int(turn >= 3); i < first + (turn < 3 ? 1 : TEXTS) && edge.isLong(p); i++)
        {
            float4 text = p.texts[i];
            float away = 1.5 * p.gap + edge.depthOf(text.yz) + (turn < 3 ? 2 * edge.depthOf(largest) + p.gap : 0);
            float2 middle = pixelAt(edge.at(text.x)) + away * edge.outwards;
            bool fits = text.y > 0 && int(text.w) % stride == 0;
            for (int other = 0; other < count; other++)
                fits = fits
                    && any(abs(middle - taken[other].xy) >= (text.yz + taken[other].zw) / 2 + float2(p.gap / 2, 0));
            if (i == wanted)
            {
                anchor = edge.at(text.x);
                corner = floor(middle - text.yz / 2 + 0.5);
                return fits;
            }
            if (fits)
                taken[count++] = float4(middle, text.yz);
        }
    }
    return false;
}

float3 displace(Inputs v, Parameters p, Placing s)
{
    float3 centre = s.relative - v.place * p.reach, nowhere = asfloat(0x7fc00000);
    if (v.part.x == WALL)
    {
        float3 normal = axisOf(v.part.y) * v.part.z;
        float3 sight = frame.orthographic != 0 ? frame.forward : unit(centre + normal * p.reach);
        return dot(normal, sight) > -1e-5 ? 0 : nowhere;
    }
    if (v.part.x == TICK)
    {
        Edge edge = Edge(centre, p.reach, v.part.y);
        float3 root = edge.at(dot(v.place, axisOf(v.part.y)));
        float3 end = s.end == 0 ? root : movedTo(root, toPixel(toClip(root)) + p.gap * edge.outwards);
        return edge.isLong(p) ? end - s.relative : nowhere;
    }
    float3 anchor;
    float2 corner;
    int text = v.part.y * TEXTS + v.part.z;
    return placeText(centre, p, text, anchor, corner)
        ? movedTo(anchor, corner + v.detail * p.texts[text].yz) - s.relative
        : 0;
}

float4 shade(Inputs v, Parameters p, Shading s)
{
    float opacity = v.part.x != TEXT ? v.detail.x : p.atlas.present ? p.atlas.sample(v.uv).a : 0;
    return float4(p.color.rgb / frame.exposure, p.color.a * opacity);
}
