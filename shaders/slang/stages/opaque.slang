// What is opaque at each sample: the nearest of what the target held, what the raster pipeline drew and
// what the compute rasteriser drew. The includer defines MULTISAMPLED if the pipeline's images are.
import stages.samples;
import stages.visibility;

[SpecializationConstant] const bool HAS_TARGET_DEPTH = false;
[SpecializationConstant] const bool HAS_RASTER = false;
[SpecializationConstant] const bool HAS_VISIBILITY = false;

[vk::binding(18)] Texture2D<float> targetDepth;
#ifdef MULTISAMPLED
[vk::binding(19)] Texture2DMSArray<float> rasterDepth; // the pipeline's images have a layer for each view
#define LOAD_SAMPLE(image, pixel, sample) image.Load(int3(pixel, viewIndex()), sample)
#else
[vk::binding(19)] Texture2DArray<float> rasterDepth;
#define LOAD_SAMPLE(image, pixel, sample) image.Load(int4(pixel, viewIndex(), 0))
#endif

enum Origin { Target, Raster, Compute }

struct Opaque
{
    Visibility visibility;
    uint2* shaded; // a plane for each sample; a triangle's colour is at the first sample that it covers

    float depth(uint2 pixel, uint sample, out Origin origin)
    {
        float nearest = HAS_TARGET_DEPTH ? targetDepth.Load(int3(texelOf(pixel), 0)) : 0;
        origin = Origin.Target;
        if (HAS_VISIBILITY && visibility.triangle(pixel, sample) != 0 && visibility.depth(pixel, sample) >= nearest)
        {
            nearest = visibility.depth(pixel, sample);
            origin = Origin.Compute;
        }
        float drawn = HAS_RASTER ? LOAD_SAMPLE(rasterDepth, pixel, sample) : -1;
        if (drawn >= nearest && (drawn > 0 || origin == Origin.Target))
        {
            nearest = drawn;
            origin = Origin.Raster;
        }
        return nearest;
    }

    float depth(uint2 pixel, uint sample)
    {
        Origin origin;
        return depth(pixel, sample, origin);
    }

    uint2* colorAt(uint2 pixel, uint sample)
    {
        return shaded + sample * viewsAtOnce() * frame.size.x * frame.size.y + pixelIndex(pixel);
    }
    uint4* channelAt(uint2 pixel) { return (uint4*)shaded + pixelIndex(pixel); }

    uint firstSampleOf(uint2 pixel, uint sample)
    {
        uint first = sample;
        for (uint other = sample; other > 0; other--)
            first = visibility.triangle(pixel, other - 1) == visibility.triangle(pixel, sample) ? other - 1 : first;
        return first;
    }
}
