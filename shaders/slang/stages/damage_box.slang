// An entry of the damage log: a part of the world that looks different since an edit.
struct DamageBox
{
    // The host fills these in.
    uint source; // the word of an item, or of a label
    uint first, count; // which of the item's clusters
    uint aspects; // as in damage.py

    float3 high, low; // the origin of `bounds`, split as an object's translation is
    uint bounds[6]; // as `grow` takes them
    float2 shift, margin; // on the screen, in pixels of a ratio of 1
    uint isOnScreen; // if so, `high` is a place on the picture, in fractions of its size
}

static const uint LOGGED_BOXES = 4096; // in a ring
static const uint SHADOW_ASPECT = 4;
