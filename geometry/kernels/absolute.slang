// Values as they were given, for a stream of any width and type that the GPU holds relative to an origin.
import deltaview;

struct Sources { Stream<uint> relative; Stream<uint> origin; }

struct OriginPlusOffset : IRow
{
    uint relative, origin;

    static OriginPlusOffset read(uint word, Layout layout) { return {}; }

    void write(uint word, Layout layout)
    {
        for (uint k = 0; k < layout.width; k++)
        {
            uint a = frame.heap[relative + k], b = frame.heap[origin + k];
            frame.heap[word + k] = layout.integer ? a + b : asuint(asfloat(a) + asfloat(b));
        }
    }
}

OriginPlusOffset derive(Sources s, Element e)
{
    return OriginPlusOffset(s.relative.word + e.row * s.relative.layout.width, s.origin.word);
}
