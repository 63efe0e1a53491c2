// What the items of volume meshes, and of meshes with caps, have beyond those of any other geometry.
//
// A clipped one draws its sections after its own elements, in the same draw.
import deltaview;
import stages.item;

[SpecializationConstant] const uint CELLS_WORD = 0; // of an item: its `CellTables`
[SpecializationConstant] const uint CELL_WIDTH = 4; // the most vertices that a cell has
[SpecializationConstant] const uint CAPS_WORD = 0;  // of an item: the order of its BVH, and then its levels
[SpecializationConstant] const bool HAS_SECTIONS = false;

struct CellTables
{
    Ref<uint> faceCells; // the cell of each face of the boundary
    Ref<int> cells;      // their vertices, padded with -1
    Ref<uint> shapes;    // six faces for each number of vertices, with a byte for each corner
    Ref<uint> cut;       // a count, and the cells that may be cut

    __init(uint item) { this = load<CellTables>(item + CELLS_WORD); }

    property uint candidates { get { return cut[0]; } }
    uint candidate(uint nth) { return cut[nth + 1]; }
    int vertex(uint cell, uint k) { return cells[cell * CELL_WIDTH + k]; }
}

// The element number of a part of a section has this bit, then its cell, and in the last three bits its plane.
static const uint SECTION = 1u << 31;

uint sectionElement(uint cell, uint plane) { return SECTION | cell << 3 | plane; }
bool isSection(uint element) { return HAS_SECTIONS && element >= SECTION; }
uint cellOf(uint element) { return (element ^ SECTION) >> 3; }

// The plane that an element lies in, and so is not clipped by; none of them, if it is no part of a section.
uint planeOf(uint element) { return isSection(element) ? element & 7 : MOST_PLANES; }

// The most triangles, or segments, that one plane makes of one cell. A cap is a square.
uint sectionSlots() { return CELLS_WORD == 0 ? 2 : 2 * CELL_WIDTH - (IS_WIDE ? 4 : 6); }

// How many elements the item at this word draws after its own.
uint sectionCount(uint at)
{
    if (!HAS_SECTIONS)
        return 0;
    return (CELLS_WORD != 0 ? CellTables(at).candidates : 1) * load<Item>(at).planes.count * sectionSlots();
}

// The samples of the pixel that a face covers, of those that the rasteriser gave it. Only a cap has fewer.
static uint coveredSamples = 0xff;
