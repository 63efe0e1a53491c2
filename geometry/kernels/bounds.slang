// The box around one cluster of triangles, segments or points. Gaps are left out.
import deltaview;

struct Sources { Stream<float3> position; Stream<uint3> elements; }

static const uint LANES = 4; // they read neighbouring elements, which share cache lines

Box derive(Sources s, Element e)
{
    uint arity = s.elements.present ? s.elements.layout.width : 1, lane = WaveGetLaneIndex();
    Box box = Box.empty();
    // Rows past the end read as the last, so the loop has a fixed length, and its loads overlap.
    for (uint first = lane % LANES; first < CLUSTER; first += 4 * LANES)
        [ForceUnroll] for (uint i = 0; i < 4; i++)
        {
            uint row = e.row * CLUSTER + first + i * LANES;
            uint3 vertices = s.elements.present ? s.elements[row] : row;
            [ForceUnroll] for (uint k = 0; k < 3; k++)
                if (k < arity)
                {
                    float3 point = s.position[vertices[k]];
                    bool counts = arity == 3 || isFinite(point); // a mesh has no gaps
                    box = Box(min(box.least, counts ? point : box.least),
                              max(box.greatest, counts ? point : box.greatest));
                }
        }
    [ForceUnroll] for (uint other = 1; other < LANES; other *= 2)
        box = Box(min(box.least, WaveShuffle(box.least, lane ^ other)),
                  max(box.greatest, WaveShuffle(box.greatest, lane ^ other)));
    return box;
}
