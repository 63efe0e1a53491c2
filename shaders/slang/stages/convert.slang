// Reads an array of any real type and strides, and copies it into deltaview's types, or summarises it.
//
// It is compiled for CUDA, and so imports nothing. It reads only aligned words and uses no 64-bit floats, so
// that tests can run it on any Vulkan device too.

struct Arguments
{
    uint64_t source;
    uint* target;     // or null
    uint* sourceRows; // or null; they replace the index along the first axis
    uint* targetRows;
    uint* summary;      // or null; it starts out zero
    uint64_t strides[4]; // in bytes, wrapped round if negative: of three axes of rows, and of the columns
    uint targetStrides[3]; // in words
    uint sides[3];
    uint columns;
    uint asRgba; // whether grey or RGB, with or without alpha, becomes four columns
    uint code, bytes;
    uint targetType;
    float divisor;
    uint threads;
}

static const uint INT = 0, UINT = 1, FLOAT = 2, BFLOAT = 4; // DLPack's codes
static const uint TO_FLOATS = 0, TO_INTEGERS = 1, TO_BYTES = 2;
static const uint NOT_FINITE = 1, NOT_WHOLE = 2;
static const uint RANGES = 8; // four columns, three of the box, and the length
static const uint THREADS = 128;
static const float LARGEST = 1e30;

struct Number
{
    float value;
    int integer;
    bool isWhole; // whether `integer` is exact
}

// An IEEE float with other widths of exponent and mantissa, rounded to the nearest.
float decode(uint64_t bits, uint exponentBits, uint mantissaBits)
{
    uint64_t one = uint64_t(1) << mantissaBits, mantissa = bits & (one - 1);
    int greatest = (1 << exponentBits) - 1, exponent = int(bits >> mantissaBits) & greatest;
    uint sign = uint(bits >> (exponentBits + mantissaBits)) << 31;
    if (exponent == greatest)
        return asfloat(sign | (mantissa != 0 ? 0x7fc00000 : 0x7f800000));
    uint scaled = asuint(float(exponent != 0 ? mantissa | one : mantissa));
    int own = int(scaled >> 23) + max(exponent, 1) - greatest / 2 - int(mantissaBits);
    uint magnitude = scaled == 0 || own <= 0 ? 0 : own >= 255 ? 0x7f800000 : uint(own) << 23 | (scaled & 0x7fffff);
    return asfloat(sign | magnitude);
}

Number read(uint64_t address, uint code, uint bytes)
{
    uint* words = (uint*)(address & ~uint64_t(3));
    uint unused = 64 - 8 * bytes;
    uint64_t bits = bytes == 8 ? uint64_t(words[1]) << 32 | words[0] : uint64_t(words[0] >> 8 * uint(address & 3));
    bits = bits << unused >> unused;
    if (code == INT)
    {
        int64_t integer = int64_t(bits << unused) >> unused;
        return { float(integer), int(integer), integer == int64_t(int(integer)) };
    }
    if (code != FLOAT && code != BFLOAT)
        return { float(bits), int(bits), bits < 0x80000000 };
    float value = code == BFLOAT ? asfloat(uint(bits) << 16)
                : bytes == 4 ? asfloat(uint(bits)) : bytes == 2 ? decode(bits, 5, 10) : decode(bits, 11, 52);
    bool isWhole = abs(value) < 2147483648.0 && value == floor(value);
    return { value, isWhole ? int(value) : 0, isWhole };
}

// By its bits, which no compiler's assumptions about NaN can touch.
bool isFinite(float value) { return (asuint(value) & 0x7fffffff) < asuint(LARGEST); }

// Integers that sort as the floats do, and are never zero.
uint ordered(float value) { return asuint(value) >> 31 != 0 ? ~asuint(value) : asuint(value) | 0x80000000; }

// The greatest of each range's negated values, the greatest of its values, and then the flags.
struct Summary
{
    uint words[2 * RANGES + 1];

    [mutating] void include(uint range, float value)
    {
        words[range] = max(words[range], ordered(-value));
        words[RANGES + range] = max(words[RANGES + range], ordered(value));
    }

    [mutating] void includeRow(float4 row, uint columns)
    {
        [ForceUnroll] for (uint i = 0; i < 4; i++)
            if (i < columns && isFinite(row[i]))
                include(i, row[i]);
        if (!(isFinite(row.x) && isFinite(row.y) && isFinite(row.z)))
            return;
        [ForceUnroll] for (uint i = 0; i < 3; i++)
            include(4 + i, row[i]);
        float largest = max(abs(row.x), max(abs(row.y), abs(row.z)));
        include(7, largest > 1e18 ? largest * length(row.xyz / largest) : length(row.xyz));
    }
}

groupshared uint ofGroup[2 * RANGES + 1];

void writeRgba(uint* target, float4 row, Arguments a)
{
    float4 rgba = a.asRgba == 0 ? row
                : a.columns == 3 ? float4(row.rgb, 1) : float4(row.rrr, a.columns == 2 ? row.g : 1);
    uint4 bytes = uint4(saturate(rgba) * 255 + 0.5);
    if (a.targetType == TO_BYTES)
        target[0] = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
    else
        [ForceUnroll] for (uint i = 0; i < 4; i++)
            target[i] = asuint(rgba[i]);
}

// Each thread takes several rows, so that few atomics meet at the summary.
[shader("compute")] [numthreads(THREADS, 1, 1)]
void convert(uint3 id: SV_DispatchThreadID, uint lane: SV_GroupIndex, uniform Arguments a)
{
    Summary summary = {};
    bool writes = uint64_t(a.target) != 0, writesRgba = a.asRgba != 0 || a.targetType == TO_BYTES;
    for (uint nth = id.x; nth < a.sides[0] * a.sides[1] * a.sides[2]; nth += a.threads)
    {
        uint3 at = uint3(nth / a.sides[2] / a.sides[1], nth / a.sides[2] % a.sides[1], nth % a.sides[2]);
        uint from = uint64_t(a.sourceRows) != 0 ? a.sourceRows[at.x] : at.x;
        uint to = uint64_t(a.targetRows) != 0 ? a.targetRows[at.x] : at.x;
        uint64_t source = a.source + from * a.strides[0] + at.y * a.strides[1] + at.z * a.strides[2];
        uint64_t word = uint64_t(to) * a.targetStrides[0] + at.y * a.targetStrides[1] + at.z * a.targetStrides[2];
        uint* target = (uint*)(uint64_t(a.target) + 4 * word);
        float4 row = 0;
        for (uint column = 0; column < a.columns; column++)
        {
            Number number = read(source + column * a.strides[3], a.code, a.bytes);
            float value = a.divisor != 1 ? number.value / a.divisor : number.value;
            row = select(uint4(0, 1, 2, 3) == column, float4(value), row);
            summary.words[2 * RANGES] |= (isFinite(value) ? 0 : NOT_FINITE) | (number.isWhole ? 0 : NOT_WHOLE);
            if (writes && !writesRgba)
                target[column] = a.targetType == TO_INTEGERS ? asuint(number.integer) : asuint(value);
        }
        if (writes && writesRgba)
            writeRgba(target, row, a);
        if (uint64_t(a.summary) != 0)
            summary.includeRow(row, a.columns);
    }
    if (uint64_t(a.summary) == 0)
        return;

    if (lane <= 2 * RANGES)
        ofGroup[lane] = 0;
    GroupMemoryBarrierWithGroupSync();
    [ForceUnroll] for (uint i = 0; i < 2 * RANGES; i++)
        InterlockedMax(ofGroup[i], summary.words[i]);
    InterlockedOr(ofGroup[2 * RANGES], summary.words[2 * RANGES]);
    GroupMemoryBarrierWithGroupSync();
    if (lane < 2 * RANGES)
        InterlockedMax(a.summary[lane], ofGroup[lane]);
    else if (lane == 2 * RANGES)
        InterlockedOr(a.summary[lane], ofGroup[lane]);
}
