// Triangulating a simple polygon by trapezoidation, with a thread for each corner, and then for each triangle.
//
// Each corner casts a ray to the left and to the right, where that is into the polygon, and hits an edge. The corners
// that hit one edge form a monotone mountain over it. Each makes a triangle with the next on either side that is
// nearer to the edge. A polygon of n corners has n - 2 hits, or fewer if it touches itself.
import deltaview;

static const uint NO_EDGE = 0xffffffff;
static const uint CROSSED = 0xfffffffe; // the outline crosses itself

// Corners are counted within their face. An edge has the number of the corner at which it starts.
struct Trapezoid : IRow
{
    float height;
    uint2 edge; // to the right, and to the left
    float2 distance;

    static Trapezoid read(uint word, Layout layout) { return load<Trapezoid>(word); }
    void write(uint word, Layout layout) { *heapPointer<Trapezoid>(word) = this; }
}

// Ties go by the corners' numbers, so that all threads agree on one order.
bool less(float a, uint ofA, float b, uint ofB) { return a < b || (a == b && ofA < ofB); }
