// What `shade` and `displace` know besides their inputs and parameters.
import deltaview.attributes;
import deltaview.frame;

// The settings that every shader has. They precede its parameters in the heap.
struct Style
{
    [Default(1)] [Range(0, 1)] [Alpha] float opacity;
    [Default(0.5)] [Range(0, 1)] float alpha_cutoff;
    [Default(3)] [Range(0, 255)] float size;
    float depth_bias;
    [Range(0, 1)] float hidden_opacity;
    [Range(0, 1e20)] float world_size; // above 0, it takes the place of `size`
}

// A value, and how it changes from this pixel to the next.
struct Gradient<T>
{
    T at, dx, dy;
}

struct Shading
{
    float3 position;        // in the world
    float3 relative;        // in world axes, from the eye: exact where `position` is not
    float3 view;            // a unit vector towards the eye
    float3 face_normal;     // in the world, on the eye's side
    Gradient<float3> local; // the position in the object's space
    Gradient<float2> uv;    // the inputs of these names, or zero
    Gradient<float2> uv1;
    float2 pixel;           // from the top left corner of the frame
    float2 offset;          // from the middle of a point or line, which is 1 at its rim
    float pixel_size;       // a pixel's width in the world, here
    float time;
    uint object_id;
    bool front;             // directions among the inputs are already reversed on the back
    bool mirrored;          // whether the object's space is left-handed in the world
}

struct Placing
{
    float3 position; // in the world
    float3 relative;
    float3 local;
    float3 view;
    float pixel_size;
    float time;
    uint end; // 0 or 1: which end of a segment this is
}
