// Streams in the heap. Each stays in its own domain, and is read through an `Element`.
import deltaview.frame;

static const uint TABLE = 0, VERTEX = 1, CORNER = 2, FACE = 3, INSTANCE = 4, EDGE = 5, CELL = 6, CONSTANT = 7;
static const uint CLUSTER = 64;

// Always a specialisation constant, so that none of the branches on it remain.
struct Layout
{
    uint code;

    property bool present { get { return code != 0; } }
    property uint domain { get { return code & 7; } }
    property bool integer { get { return (code & 8) != 0; } }
    property uint width { get { return code >> 4; } }
}

// One place on a geometry, as a row of each domain. `row` is the one that a kernel derives, or the edge that is drawn.
struct Element
{
    uint row, vertex, corner, face, instance;

    uint rowIn(uint domain)
    {
        return domain == VERTEX ? vertex
             : domain == CORNER ? corner
             : domain == FACE ? face
             : domain == INSTANCE ? instance
             : domain == CONSTANT ? 0 : row;
    }
}

// What a stream's rows can be read as. Numbers that a row lacks are 0, or 1 for the fourth.
interface IRow
{
    static This read(uint word, Layout layout);
    void write(uint word, Layout layout);
}

void write<T : IRow>(T value, uint word, Layout layout) { value.write(word, layout); }

#define NUMBER(T) \
    extension T : IRow \
    { \
        static T read(uint word, Layout layout) \
        { \
            uint bits = heapWord(word); \
            return layout.integer ? T(asint(bits)) : T(asfloat(bits)); \
        } \
        void write(uint word, Layout layout) \
        { \
            frame.heap[word] = layout.integer ? asuint(int(this)) : asuint(float(this)); \
        } \
    } \
    extension<let N : int> vector<T, N> : IRow \
    { \
        static vector<T, N> read(uint word, Layout layout) \
        { \
            vector<T, N> row; \
            [ForceUnroll] for (int i = 0; i < N; i++) \
                row[i] = i < layout.width ? T.read(word + i, layout) : T(i == 3 ? 1 : 0); \
            return row; \
        } \
        void write(uint word, Layout layout) \
        { \
            [ForceUnroll] for (int i = 0; i < N; i++) \
                if (i < layout.width) \
                    this[i].write(word + i, layout); \
        } \
    }
NUMBER(float)
NUMBER(int)
NUMBER(uint)

struct Box : IRow
{
    float3 least, greatest;

    static Box empty() { return Box(float3(3e38), float3(-3e38)); }
    property bool isEmpty { get { return least.x > greatest.x; } }
    static Box read(uint word, Layout layout) { return load<Box>(word); }
    void write(uint word, Layout layout) { *heapPointer<Box>(word) = this; }
}

// Rows past the end read as the last, so that no kernel can leave the heap.
struct Stream<T : IRow>
{
    uint word = 0;
    uint count = 0;
    Layout layout = Layout(0);

    property bool present { get { return layout.present; } }

    __subscript(uint row) -> T { get { return T.read(word + min(row, max(count, 1) - 1) * layout.width, layout); } }
    __subscript(Element e) -> T { get { return this[e.rowIn(layout.domain)]; } }

    // The stream's memory as an array of another type, unchecked.
    U load<U>(uint i) { return Ref<U>(word)[i]; }

    [mutating] void bind(uint at, uint rows, uint code) { this = Stream<T>(at, rows, Layout(code)); }
}

// A mesh's connectivity. Place 3t + k is corner k of triangle t.
struct Faces
{
    Stream<uint3> index = Stream<uint3>();           // each triangle's vertices
    Stream<uint3> triangle_corner = Stream<uint3>(); // each triangle's corners; absent if all faces are triangles
    Stream<uint2> corner = Stream<uint2>();          // each corner's vertex and face; likewise

    Element element(uint place)
    {
        Element e = atCorner(triangle_corner.present ? triangle_corner.load<uint>(place) : place);
        e.vertex = index.load<uint>(place);
        return e;
    }

    Element atCorner(uint row)
    {
        uint2 of = corner.present ? corner.load<uint2>(row) : uint2(index.load<uint>(row), row / 3);
        return Element(row, of.x, row, of.y, 0);
    }
}

// The places around each vertex: `fans[i]` for i from `begin(vertex)` to before `end(vertex)`.
struct Fans
{
    Stream<uint> table = Stream<uint>();

    uint begin(uint vertex) { return table[2 * vertex]; }
    uint end(uint vertex) { return table[2 * vertex + 1]; }
    __subscript(uint i) -> uint { get { return table[i]; } }

    [mutating] void bind(uint at, uint rows, uint code) { table.bind(at, rows, code); }
}
