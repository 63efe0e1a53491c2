// Sparse weights times control values: every stream of every surface. Integers take their heaviest control's.
import deltaview;
__exported import stencils;

struct Sources { Stencils stencils; Stream<float4> control; }

// Sums as it is written, four numbers at a time, so that a stream may be of any width.
struct WeightedSum : IRow
{
    Sources s;
    uint2 span;

    static WeightedSum read(uint word, Layout layout) { return {}; }

    void write(uint word, Layout layout)
    {
        if (layout.integer)
        {
            uint heaviest = span.x;
            for (uint i = span.x; i < span.y; i++)
                heaviest = s.stencils[i].weight > s.stencils[heaviest].weight ? i : heaviest;
            for (uint k = 0; k < layout.width; k++)
                frame.heap[word + k] = s.control.load<uint>(s.stencils[heaviest].column * layout.width + k);
            return;
        }
        for (uint k = 0; k < layout.width; k += 4)
        {
            Layout part = Layout(min(layout.width - k, 4) << 4);
            float4 sum = 0;
            for (uint i = span.x; i < span.y; i++)
            {
                StencilWeight entry = s.stencils[i];
                sum += entry.weight * float4.read(s.control.word + entry.column * layout.width + k, part);
            }
            sum.write(word + k, part);
        }
    }
}

WeightedSum derive(Sources s, Element e) { return WeightedSum(s, s.stencils.spans[e.row]); }
