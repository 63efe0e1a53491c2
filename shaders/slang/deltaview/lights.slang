// The scene's lights and environment, as the frame's constants hold them.

static const uint MOST_LIGHTS = 256;
static const uint DIRECTIONAL_LIGHT = 1, POINT_LIGHT = 2, SPOT_LIGHT = 4, AREA_LIGHT = 8;
static const uint PARALLEL_SHADOW = 1, CONE_SHADOW = 2, CUBE_SHADOW = 3;

struct Light
{
    float3 high; // its position, split as an object's is
    uint kind;
    float3 low;
    float inverseRange;
    float3 x; // its axes
    uint shader; // among those that are linked, from 1
    float3 y;
    uint block; // of that shader's parameters
    float3 z;
    float radius; // a length; for a directional light, an angle
    float3 color; // times intensity
    uint casts;
    float2 cone; // the scale and offset that take a cosine to the spot's falloff
    float2 halfSize;
}

// How a light's part of the shadow map was drawn. A cube's six faces lie in three columns.
struct Shadow
{
    float3 high; // the viewpoint
    uint kind;
    float3 low;
    float near;
    float3 x; // these take a position to x and y from -1 to 1, times z unless it is parallel
    float side; // of a face, in texels
    float3 y;
    float left;
    float3 z;
    float top;
    float2 middle; // of what a parallel light's close-up shows, in x and y
    float2 closeUp; // its left and top
    float zoom; // of the close-up; 0 if there is none
}

struct Surroundings
{
    float3 tint; // of the environment
    uint lightCount;
    float3 x; // the environment's axes; y is its zenith
    uint atmosphere; // the block of that shader's parameters
    float3 y;
    float mirrorLevel; // of the panorama: sharp enough for a mirror
    float3 z;
}

struct Lighting
{
    Surroundings surroundings;
    Light lights[MOST_LIGHTS];
    Shadow shadows[MOST_LIGHTS];
}
