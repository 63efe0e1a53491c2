// `discard`, `ddx` and their kin for compute stages, which have no pixel quads. Macros of shaders/program.py
// put these in their place, and stages/spot.slang shades a point's neighbours first, which records their values.

static const uint QUAD_LANES = 3; // the point, and its neighbours along x and y
static const uint MOST_DERIVATIVES = 32; // in one call of `shade`; any more are 0

struct EmulatedQuad
{
    static uint lane; // the one being recorded, or QUAD_LANES once all are
    static uint derivatives; // taken so far by this call
    static float4 values[QUAD_LANES][MOST_DERIVATIVES];
    static bool isDiscarded;

    static void start(uint nextLane)
    {
        lane = nextLane;
        derivatives = 0;
        isDiscarded = false;
    }

    static vector<float, N> derivative<let N : int>(vector<float, N> value, uint neighbour)
    {
        vector<float, N> change = 0;
        uint nth = derivatives++;
        if (nth >= MOST_DERIVATIVES)
            return change;
        [ForceUnroll] for (int i = 0; i < N; i++)
        {
            if (lane < QUAD_LANES)
                values[lane][nth][i] = value[i];
            else
                change[i] = values[neighbour][nth][i] - values[0][nth][i];
        }
        return change;
    }
}

void emulatedDiscard() { EmulatedQuad.isDiscarded = true; }
void emulatedClip<let N : int>(vector<float, N> v) { EmulatedQuad.isDiscarded |= any(v < 0); }
void emulatedClip(float x) { EmulatedQuad.isDiscarded |= x < 0; }

vector<float, N> emulatedDdx<let N : int>(vector<float, N> v) { return EmulatedQuad.derivative(v, 1); }
vector<float, N> emulatedDdy<let N : int>(vector<float, N> v) { return EmulatedQuad.derivative(v, 2); }
vector<float, N> emulatedFwidth<let N : int>(vector<float, N> v) { return abs(emulatedDdx(v)) + abs(emulatedDdy(v)); }
float emulatedDdx(float x) { return emulatedDdx(float2(x)).x; }
float emulatedDdy(float x) { return emulatedDdy(float2(x)).x; }
float emulatedFwidth(float x) { return emulatedFwidth(float2(x)).x; }
