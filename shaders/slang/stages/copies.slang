// The copies of a batch's items, which are the entries of the scene's tree.
import deltaview;
import deltaview.bvh;
import stages.item;

struct Copy { uint item, instance, row; }

// The tree of one copy, as its shader displaces it. It is a row of a table of core/cache/displaced_trees.py.
struct DisplacedTree
{
    static const uint WORDS = 16;
    uint word;

    property Ref<uint> levels { get { return Ref<uint>(word); } }
    property Ref<uint> places { get { return load<Ref<uint>>(word + WORDS - 1); } } // of each triangle, in its order

    float3 corner(uint triangle, uint k)
    {
        float* x = coordinates(places[triangle], k);
        return float3(x[0], x[FAN], x[2 * FAN]);
    }

    void setCorner(uint place, uint k, float3 local)
    {
        float* x = coordinates(place, k);
        x[0] = local.x;
        x[FAN] = local.y;
        x[2 * FAN] = local.z;
    }

    float* coordinates(uint place, uint k)
    {
        return aligned<float>(levels[0] + place / FAN * Leaf.WORDS) + (3 * FAN * k + place % FAN);
    }
}

struct Copies
{
    Ref<Copy> list;
    uint count;
    uint bvhWord; // of an item: its shape's order, and then the levels of its tree
    uint displacedTrees; // the first of their own trees, or 0 if they use their shapes'

    DisplacedTree displacedTree(uint nth) { return { displacedTrees + nth * DisplacedTree.WORDS }; }
    Ref<uint> order(uint item) { return load<Ref<uint>>(item + bvhWord); }
    Ref<uint> levels(uint nth)
    {
        return displacedTrees != 0 ? displacedTree(nth).levels : Ref<uint>(list[nth].item + bvhWord + 1);
    }

    // One level of all the displaced trees lies in a row. Returns the copy that a row of that belongs to.
    uint owner(uint level, uint rowWords, uint row, out uint ownRow)
    {
        uint word = displacedTree(0).levels[level] + row * rowWords;
        uint nth = search(Ref<uint>(displacedTrees + level), count, DisplacedTree.WORDS, word);
        ownRow = (word - displacedTree(nth).levels[level]) / rowWords;
        return nth;
    }
}

// An axis that is scaled to nothing is given a little length, since a flattened object is still drawn.
float3x3 inverted(float3x3 linear)
{
    float3x3 axes = transpose(linear);
    float size = max(length(axes[0]), max(length(axes[1]), length(axes[2])));
    axes /= size;
    [ForceUnroll] for (int i = 0; i < 3; i++)
        if (all(axes[i] == 0))
            axes[i] = 1e-6 * unit(cross(axes[(i + 1) % 3], axes[(i + 2) % 3]));
    float3x3 cofactors = float3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return cofactors / (dot(axes[0], cofactors[0]) * size);
}
