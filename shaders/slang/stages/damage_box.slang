// An entry of the damage log: a part of the world that looks different since an edit.
struct DamageBox
{
    // The host fills these in.
    uint source; // the word of an item, or of a label
    uint first, count; // which of the item's clusters
    uint aspects; // as in damage_log.py

    float3 high, low; // the origin of `bounds`, split as an object's translation is
    uint bounds[6]; // as `grow` takes them
    float2 shift, margin; // on the screen, in pixels of a ratio of 1
    uint isOnScreen; // if so, `high` is a place on the picture, in fractions of its size
}

// What the replayed commands that find a view's tiles are to do this time.
struct Marking
{
    uint* previous; // the last frame's results
    uint groups[3]; // of `mark`
    uint firstBox;
    uint aspect; // of the boxes that count
    uint lights; // how many may cast the boxes' shadows onto what the view shows
    uint isCoarse; // whether a box may lie outside a directional light's close-up
    float margin; // in pixels
    float shadowMargin; // more, for shadows
    int stamp;
    int held; // the stamp of what the results' buffer holds
}

static const uint LOGGED_BOXES = 4096; // in a ring
static const uint SHADOW_ASPECT = 4;
