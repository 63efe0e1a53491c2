// What a shader can declare about its inputs, its parameters and the way it is drawn.

// On an input: it is needed only while one of these parameters, separated by spaces, is set.
[__AttributeUsage(_AttributeTargets.Var)] struct WhenAttribute { string parameters; }

// On an input, which becomes optional, or on a parameter. One number fills a whole vector.
[__AttributeUsage(_AttributeTargets.Var)]
struct DefaultAttribute { float x; float y = 3.4e38; float z = 3.4e38; float w = 3.4e38; }

// On a float input: it is that of the nearest vertex, and is not interpolated. Labels need this.
[__AttributeUsage(_AttributeTargets.Var)] struct NearestAttribute {}

// On an optional input: it is how much another one, of its type, changes to the next pixel along x or y.
[__AttributeUsage(_AttributeTargets.Var)] struct DdxAttribute { string input; }
[__AttributeUsage(_AttributeTargets.Var)] struct DdyAttribute { string input; }

// On a number parameter: other values are refused.
[__AttributeUsage(_AttributeTargets.Var)] struct RangeAttribute { float least; float greatest; }

// On a float3 or float4 parameter: it is typed in sRGB and arrives linear.
[__AttributeUsage(_AttributeTargets.Var)] struct ColorAttribute {}

// On a texture: its 8-bit values are data, not sRGB colours.
[__AttributeUsage(_AttributeTargets.Var)] struct LinearAttribute {}

// On parameters and the `color` input: the result's alpha is 1 while all of theirs are.
[__AttributeUsage(_AttributeTargets.Var)] struct AlphaAttribute {}

// On a number parameter: while it is above 0, the result's alpha counts, even if `alpha_mode` is "opaque".
[__AttributeUsage(_AttributeTargets.Var)] struct TransmitsAttribute {}

// On a parameter: while it has its default, that is compiled in, and the code that it turns off costs nothing.
[__AttributeUsage(_AttributeTargets.Var)] struct SpecializedAttribute {}

// On `Inputs`: what is drawn. Without one of these, it is what the geometry is made of.
[__AttributeUsage(_AttributeTargets.Struct)] struct DrawFacesAttribute {}
[__AttributeUsage(_AttributeTargets.Struct)] struct DrawEdgesAttribute { string table; string positions; }
[__AttributeUsage(_AttributeTargets.Struct)] struct DrawPointsAttribute { string positions; }
// A segment at each vertex, or each corner if an input varies by corner, whose ends `displace` parts.
[__AttributeUsage(_AttributeTargets.Struct)] struct DrawVectorsAttribute {}
// It only guides the eye: picks, AOVs, bounds and shadows leave it out.
[__AttributeUsage(_AttributeTargets.Struct)] struct GuideAttribute {}

// On `Inputs`: the result's alpha is the product of all that is marked `[Alpha]`, with textures sampled by
// `sample(s)`. Rays then read those, and need no micromap.
[__AttributeUsage(_AttributeTargets.Struct)] struct AlphaProductAttribute {}

// On `Inputs`: defaults of the settings that every shader has.
[__AttributeUsage(_AttributeTargets.Struct)] struct SizeAttribute { float pixels; }
[__AttributeUsage(_AttributeTargets.Struct)] struct DepthBiasAttribute { float pixels; }
[__AttributeUsage(_AttributeTargets.Struct)] struct SideAttribute { string side; }
