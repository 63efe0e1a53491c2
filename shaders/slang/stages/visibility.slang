// The visibility buffer: for each sample, the nearest triangle's depth and number in 64 bits.
//
// Triangles are numbered in draw order, so the greatest value also settles ties as the raster pipeline does.
import deltaview;
import stages.item;
import stages.samples;

static const int SUBPIXELS = 256;

// How many elements in a row one thread rasterises: 1, or on a CPU half a cluster, which share their item and vertices.
[SpecializationConstant] const uint RUN = 1;

// Filled in for those that are not culled.
struct Cluster
{
    uint item;
    uint large[2]; // a bit for each triangle that is left to the raster pipeline
}

// This view's part of the clusters of a batch.
Cluster* ofView(Cluster* clusters, uint triangles) { return clusters + viewIndex() * (triangles / CLUSTER); }

[vk::binding(33)] Buffer<uint> visibilityTexels; // as `heapTexels`

struct Visibility
{
    uint64_t* samples; // a pixel's lie together

    uint64_t* at(uint2 pixel, uint sample) { return samples + pixelIndex(pixel) * SAMPLES + sample; }

    uint word(uint2 pixel, uint sample, uint which)
    {
        if (FETCHES_TEXELS)
            return visibilityTexels[2 * (pixelIndex(pixel) * SAMPLES + sample) + which];
        return uint(*at(pixel, sample) >> 32 * which);
    }

    uint triangle(uint2 pixel, uint sample) { return word(pixel, sample, 0); } // from 1; 0 is none
    float depth(uint2 pixel, uint sample) { return asfloat(word(pixel, sample, 1)); }

    uint samplesOf(uint2 pixel, uint number)
    {
        uint count = 0;
        for (uint sample = 0; sample < SAMPLES; sample++)
            count += uint(triangle(pixel, sample) == number);
        return count;
    }
}

// One triangle of a batch or, if the batch is wide, one point.
struct Triangle
{
    uint instance, element;

    __init(Item owner, uint number)
    {
        uint own = number - owner.firstCluster * CLUSTER;
        instance = instancePositionLayout != 0 ? own / owner.drawn : 0;
        element = own - instance * owner.drawn;
    }
}

// Whether a vertex is in front of the near plane, and near enough to the frame for fixed-point numbers.
bool canSnap(float4 clip) { return clip.z <= clip.w && all(abs(clip.xy) < 16 * clip.w); }

// A vertex on the grid that the hardware snaps to. Both rasterisers use this, so no crack opens between them.
int2 snapped(float4 clip) { return int2(round(toPixel(clip) * SUBPIXELS)); }

// 1 for an edge of a clockwise triangle that is neither on its top nor on its left: samples on it are outside.
int exclusive(int2 a, int2 b) { return b.y < a.y || (b.y == a.y && b.x > a.x) ? 0 : 1; }
