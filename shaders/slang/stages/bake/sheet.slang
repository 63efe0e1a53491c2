// The map that is being baked, and the texels of it that one dispatch works on.
import deltaview;

// A point that rays leave from. A texel follows one at a time, from surface to surface.
struct Path
{
    float3 relative, normal, faceNormal;
    float pixelSize; // that would give its rays the clearance that they need
    float3 throughput;             // the share of the light that leaves here which reaches the texel
    uint item, instance, triangle; // what its last ray hit; no item if nothing
    float2 weights;
    uint front;
    float3 cutPoint, cutNormal; // if that was a cap or a section: where, and its front's normal; or else zero
}

struct Sheet
{
    uint* owners;  // for each texel, its triangle plus one; 0 for none
    uint* covered; // the texels that have one, tile by tile
    float4* sums;  // for each texel
    Path* paths;   // for each thread
    uint2 size;
    uint first, count; // of `covered`

    uint texel(uint thread) { return covered[first + thread]; }
    uint2 place(uint texel) { return uint2(texel % size.x, texel / size.x); }
}
