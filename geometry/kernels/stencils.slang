// Sparse weights: row r is the entries from `spans[r].x` to before `spans[r].y`.
import deltaview;

struct StencilWeight { uint column; float weight; }

struct Stencils
{
    Stream<uint2> spans = Stream<uint2>();
    Stream<uint2> entries = Stream<uint2>();

    __subscript(uint i) -> StencilWeight { get { return entries.load<StencilWeight>(i); } }
}
