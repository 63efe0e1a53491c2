// The heap, and what is the same for a whole frame.
//
// "Relative" positions are in world axes with the eye at zero, which keeps them exact in 32 bits
// however far from the world's origin the eye is.
import deltaview.lights;

// The `T` that starts `word` words after `base`. Use this in place of `(T*)(base + word)`, which SPIRV-Cross,
// and so MoltenVK, translates into a cast of the value `base[word]`.
T* pointerAt<T>(uint* base, uint word) { return (T*)(uint64_t(base) + 4 * uint64_t(word)); }

T* heapPointer<T>(uint word) { return pointerAt<T>(frame.heap, word); }

// Lavapipe 22 loads through a pointer one word and one thread at a time, but gathers texels eight at once. So a
// stage that only reads the heap can be linked to take it as a texel buffer. Elsewhere none of this remains.
extern static const bool FETCHES_TEXELS = false;
[vk::binding(32)] Buffer<uint> heapTexels;

uint heapWord(uint word) { return FETCHES_TEXELS ? heapTexels[word] : frame.heap[word]; }

// As `*address`, which is at `word`, for a `T` that is made of 32-bit numbers and vectors.
T fetch<T>(T* address, uint word)
{
    if (!FETCHES_TEXELS)
        return *address;
    uint words[sizeof(T) / 4];
    [ForceUnroll] for (int i = 0; i < sizeof(T) / 4; i++)
        words[i] = heapTexels[word + i];
    return bit_cast<T>(words);
}

T fetch<T>(uint word) { return fetch(heapPointer<T>(word), word); }

// An array in the renderer's heap. Word 0 is never allocated.
struct Ref<T>
{
    uint word;

    T* address(uint i) { return heapPointer<T>(word) + i; }

    __subscript(uint i) -> T
    {
        get { return fetch(address(i), word + i * (sizeof(T) / 4)); }
        [nonmutating] set { *address(i) = newValue; }
    }
}

T load<T>(uint word) { return *heapPointer<T>(word); }

// An object's place in the world. Its translation is the sum of `rows[i].w` and `low[i]`.
struct Object
{
    float4 rows[3];
    float3 low;
    uint id; // 0 while it is hidden

    float3x3 linear() { return float3x3(rows[0].xyz, rows[1].xyz, rows[2].xyz); }
    float3 high() { return float3(rows[0].w, rows[1].w, rows[2].w); }

    // Its translation less another that is split in the same way. `max` stops compilers from reordering.
    float3 from(float3 otherHigh, float3 otherLow) { return max(high() - otherHigh, -3e38) + (low - otherLow); }
}

// One camera.
struct View
{
    float4x4 clipFromRelative; // reverse Z, and y down
    float4x4 relativeFromClip;
    float4 whole; // where this frame begins in the picture that it is a tile of, and that picture's size
    float3 eye;
    float pixelScale; // a pixel's width in the world, for each unit of clip w
    float3 eyeLow;
    uint orthographic;
    float3 right;
    float3 up;
    float3 forward;
}

struct Frame
{
    uint* heap;
    Ref<Object> objects;
    uint bvh; // the word of the scene's `Tree`, or 0
    uint* readback; // the memory that the frame's results are written to
    uint* mirror; // the device's copy of the pixels in `readback`, or null
    uint* feedback; // counters that the host reads: first, the most fragments that the A-buffer was offered
    View* views; // all those of `render_many`
    float4 background; // linear, premultiplied
    View view; // the one that is being drawn, unless `MANY_VIEWS`
    uint firstView, viewCount; // those of `views` that are being drawn
    float time;
    float exposure;
    uint isMirrorCurrent; // if not, `mirror` is yet to be filled
    uint sampleIndex; // counts the frames of a progressive picture
    float pixelRatio; // scales the widths of points and lines
    uint2 size; // of one view
    float2 jitter; // in pixels; the matrices include it
    Lighting lighting; // written only when it changes
}

[vk::binding(0)] ConstantBuffer<Frame> frame;

// Several views are drawn at once. Each thread works on one, and begins with `selectView`.
[SpecializationConstant] const bool MANY_VIEWS = false;
static uint selectedView = 0;

void selectView(uint index) { selectedView = index; }
uint viewIndex() { return MANY_VIEWS ? selectedView : 0; }

// `frame.eye` and the like are those of this thread's view.
#define OF_VIEW(Type, name) property Type name \
    { get { return MANY_VIEWS ? frame.views[frame.firstView + selectedView].name : frame.view.name; } }
extension Frame
{
    OF_VIEW(float4x4, clipFromRelative) OF_VIEW(float4x4, relativeFromClip) OF_VIEW(float4, whole)
    OF_VIEW(float3, eye) OF_VIEW(float3, eyeLow) OF_VIEW(float, pixelScale) OF_VIEW(uint, orthographic)
    OF_VIEW(float3, right) OF_VIEW(float3, up) OF_VIEW(float3, forward)
}

// Images and per-pixel buffers hold the views one below another.
uint2 texelOf(uint2 pixel) { return pixel + uint2(0, viewIndex() * frame.size.y); }
uint pixelIndex(uint2 pixel) { return texelOf(pixel).y * frame.size.x + pixel.x; }
uint viewsAtOnce() { return MANY_VIEWS ? frame.viewCount : 1; }

// A pixel's place in a result, which also holds the views that were drawn before these.
uint resultIndex(uint2 pixel) { return frame.firstView * frame.size.x * frame.size.y + pixelIndex(pixel); }

// A position that is split as an object's translation is.
float3 relativeTo(float3 high, float3 low) { return max(high - frame.eye, -3e38) + (low - frame.eyeLow); }

// A plane, whose `offset` is its height at an `anchor` near what it cuts, so that it is exact far from zero.
struct Plane
{
    float3 normal;
    float offset;
    float3 anchor;

    float height(float3 relative) { return dot(normal, relative - relativeTo(anchor, 0)) + offset; }
}

static const uint MOST_PLANES = 6;

// The planes that cut an object. The heap has their number, and then each of them.
struct Planes
{
    uint word;

    property uint count { get { return load<uint>(word); } }
    __subscript(uint i) -> Plane { get { return Ref<Plane>(word + 1)[i]; } }

    // Whether any of them, but for the one numbered `spared`, cuts a point away.
    bool cut(float3 relative, uint spared = MOST_PLANES)
    {
        bool gone = false;
        for (uint i = 0; i < count; i++)
            gone = gone || (i != spared && this[i].height(relative) < 0);
        return gone;
    }
}

float4 toClip(float3 relative) { return mul(frame.clipFromRelative, float4(relative, 1)); }

float2 toPixel(float4 clip) { return (clip.xy / clip.w * 0.5 + 0.5) * frame.size; }

// The relative position at a point of the frame, in pixels from its top left corner, and a depth.
float3 unproject(float2 pixel, float depth)
{
    float4 point = mul(frame.relativeFromClip, float4(pixel / frame.size * 2 - 1, depth, 1));
    return point.xyz / point.w;
}

float3 towardsEye(float3 relative) { return frame.orthographic != 0 ? -frame.forward : normalize(-relative); }

// A GPU starts about one work group a cycle, which bounds a light kernel, so groups are large.
// Dispatches are folded into rows, since a device may allow only 65,535 groups of 128 threads along an axis.
static const uint GROUP = 256, THREADS_IN_ROW = 1 << 21;
uint threadNumber(uint3 thread) { return thread.y * THREADS_IN_ROW + thread.x; }

// The last of `count` ascending numbers, `stride` words apart, that is not above `value`.
uint search(Ref<uint> numbers, uint count, uint stride, uint value)
{
    uint at = 0;
    while (count > 1)
    {
        uint step = count / 2;
        at += numbers[(at + step) * stride] <= value ? step : 0;
        count -= step;
    }
    return at;
}
