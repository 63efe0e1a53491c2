// A bit for each of 32 cells: whether some plane passes through it, and none removes all of it.
import deltaview;

struct Sources { Stream<int> cells; Stream<uint> sides; }

uint derive(Sources s, Element e)
{
    uint mask = 0, width = s.cells.layout.width;
    for (uint bit = 0, cell = 32 * e.row; bit < 32 && cell < s.cells.count; bit++, cell++)
    {
        uint sides = 0;
        [ForceUnroll] for (uint k = 0; k < 8; k++)
            if (k < width)
            {
                int vertex = s.cells.load<int>(cell * width + k);
                sides |= vertex < 0 ? 0 : s.sides.load<uint>(vertex);
            }
        mask |= uint((sides & 0xff) == 0xff && sides > 0xff) << bit;
    }
    return mask;
}
