// Stream compaction: the number of cut cells, and then each one's own, ascending.
// The result has room for every cell. A mask's thread writes its cells after those of the masks before it.
import deltaview;

struct Sources { Stream<uint> masks; Stream<uint> counts; Stream<uint> totals; }

struct Run : IRow
{
    uint row, mask, before;
    bool isLast;

    static Run read(uint word, Layout layout) { return {}; }

    void write(uint word, Layout layout)
    {
        Ref<uint> list = Ref<uint>(word - row * layout.width);
        uint count = before;
        for (uint bits = mask; bits != 0; bits &= bits - 1)
            list[++count] = 32 * row + firstbitlow(bits);
        if (isLast)
            list[0] = count;
    }
}

Run derive(Sources s, Element e)
{
    Run run = { e.row, s.masks[e.row], 0, e.row + 1 == s.masks.count };
    if (run.mask == 0 && !run.isLast)
        return run;
    uint group = e.row / 64;
    for (uint row = 0; row < group / 64; row++)
        run.before += s.totals[row];
    for (uint row = group & ~63; row < group; row++)
        run.before += s.counts[row];
    for (uint row = e.row & ~63; row < e.row; row++)
        run.before += countbits(s.masks[row]);
    return run;
}
