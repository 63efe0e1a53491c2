// Before and after shading: listing the covered texels, and spreading their values over the others.
import deltaview;
import stages.bake.sheet;

struct Arguments
{
    Sheet sheet;
    uint* source; // for each texel, the nearest covered one so far, plus one
    uint* target;
    uint step;
    uint channels;
    float divisor; // of the sums; 0 if each has its own, in its fourth number
    float padding;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;
StructuredBuffer<Path> layoutPath; // for its size

static const uint TILE = 8;

// A thread for each tile, so that neighbours in the list are neighbours on the map. `target` counts them.
[shader("compute")] [numthreads(8, 8, 1)]
void list(uint3 id: SV_DispatchThreadID)
{
    Sheet sheet = arguments.sheet;
    uint2 low = id.xy * TILE, high = min(low + TILE, sheet.size);
    uint count = 0, at;
    for (uint y = low.y; y < high.y; y++)
        for (uint x = low.x; x < high.x; x++)
            count += uint(sheet.owners[y * sheet.size.x + x] != 0);
    InterlockedAdd(arguments.target[0], count, at);
    for (uint y = low.y; y < high.y; y++)
        for (uint x = low.x; x < high.x; x++)
            if (sheet.owners[y * sheet.size.x + x] != 0)
                sheet.covered[at++] = y * sheet.size.x + x;
}

float away(uint2 place, uint found)
{
    return found == 0 ? 3e38 : distance(float2(place), float2(arguments.sheet.place(found - 1)));
}

// One round of jump flooding. Step 0 starts it, from the texels that have a value.
[shader("compute")] [numthreads(8, 8, 1)]
void flood(uint3 id: SV_DispatchThreadID)
{
    uint2 size = arguments.sheet.size;
    if (any(id.xy >= size))
        return;
    uint texel = id.y * size.x + id.x;
    bool hasValue = arguments.sheet.owners[texel] != 0;
    uint best = hasValue ? texel + 1 : 0;
    for (int i = 0; i < 9 && !hasValue && arguments.step != 0; i++)
    {
        uint2 other = id.xy + int2(i % 3 - 1, i / 3 - 1) * arguments.step;
        uint found = 0;
        if (all(other < size))
            found = arguments.source[other.y * size.x + other.x];
        best = away(id.xy, found) < away(id.xy, best) ? found : best;
    }
    arguments.target[texel] = best;
}

[shader("compute")] [numthreads(8, 8, 1)]
void resolve(uint3 id: SV_DispatchThreadID)
{
    if (any(id.xy >= arguments.sheet.size))
        return;
    uint texel = id.y * arguments.sheet.size.x + id.x, found = arguments.source[texel];
    float4 sum = 0;
    if (away(id.xy, found) <= arguments.padding)
        sum = arguments.sheet.sums[found - 1];
    sum /= arguments.divisor != 0 ? arguments.divisor : max(sum.w, 1);
    [ForceUnroll] for (uint i = 0; i < 4; i++)
        if (i < arguments.channels)
            arguments.target[texel * arguments.channels + i] = asuint(sum[i]);
}
