// How many cells are cut, in 64 rows of either the masks or the counts below.
import deltaview;

struct Sources { Stream<uint> masks; Stream<uint> counts; }

uint derive(Sources s, Element e)
{
    uint sum = 0, end = min(64 * e.row + 64, s.masks.present ? s.masks.count : s.counts.count);
    for (uint row = 64 * e.row; row < end; row++)
        sum += s.masks.present ? countbits(s.masks[row]) : s.counts[row];
    return sum;
}
