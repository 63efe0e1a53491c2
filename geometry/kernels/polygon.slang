// Where a polygon's corners and triangles are stored: in a run each, or wherever an edit has put them.
import deltaview;

struct Polygon
{
    static const uint IS_SCATTERED = 0x80000000;

    Stream<uint> scattered;
    uint face, first, size;

    property bool isScattered { get { return (first & IS_SCATTERED) != 0; } }

    uint corner(uint i) { return isScattered ? scattered[first - IS_SCATTERED + i] : first + i; }
    uint triangle(uint i) { return isScattered ? corner(size + i) : first - 2 * face + i; }

    // The inverses of those.
    uint cornerNumber(uint row) { return isScattered ? search(0, size, row) : row - first; }
    uint triangleNumber(uint row) { return isScattered ? search(size, size - 2, row) : row - triangle(0); }

    uint search(uint start, uint count, uint row)
    {
        uint i = 0;
        while (i + 1 < count && corner(start + i) != row)
            i++;
        return i;
    }
}

// Both are absent on a mesh of triangles.
struct Polygons
{
    Stream<uint2> spans = Stream<uint2>();
    Stream<uint> scattered = Stream<uint>();

    __subscript(uint face) -> Polygon
    {
        get
        {
            uint2 span = spans.present ? spans[face] : uint2(3 * face, 3);
            return Polygon(scattered, face, span.x, span.y);
        }
    }
}
