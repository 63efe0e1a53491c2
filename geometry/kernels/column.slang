// One number of each row of a stream of any width and type or, for a component of -1, the row's length.
import deltaview;

struct Sources { Stream<float> values; Stream<int> component; }

float derive(Sources s, Element e)
{
    Layout layout = s.values.layout;
    uint row = s.values.word + e.row * layout.width;
    if (s.component[0] >= 0)
        return float.read(row + min(uint(s.component[0]), layout.width - 1), layout);
    float squares = 0;
    for (uint k = 0; k < layout.width; k++)
        squares += float.read(row + k, layout) * float.read(row + k, layout);
    return sqrt(squares);
}
