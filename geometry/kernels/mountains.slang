// Cutting a simple polygon with a thread for each corner, and then for each triangle.
//
// Each corner looks left and right, where that is into the polygon, and sees an edge: its wall. The corners
// that see one wall are a monotone mountain over it. Each makes a triangle with the next on either side that
// is nearer to the wall. A polygon of n corners has n - 2 sights, or fewer if it touches itself.
import deltaview;

static const uint NO_WALL = 0xffffffff;
static const uint CROSSED = 0xfffffffe; // the outline crosses itself

// Corners are counted within their face. A wall is the edge from one to the next.
struct Sight : IRow
{
    float height;
    uint2 wall; // to the right, and to the left
    float2 distance;

    static Sight read(uint word, Layout layout) { return load<Sight>(word); }
    void write(uint word, Layout layout) { *heapPointer<Sight>(word) = this; }
}

// Ties go by the corners' numbers, so that all threads agree on one order.
bool less(float a, uint ofA, float b, uint ofB) { return a < b || (a == b && ofA < ofB); }
