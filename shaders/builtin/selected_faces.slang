import deltaview;

[DrawFaces] [DepthBias(1)] [Guide]
struct Inputs { [Default(0)] int face_state; }
struct Parameters { [Default(1, 0.6, 0.1, 0.4)] [Color] float4 color; }

float4 shade(Inputs v, Parameters p, Shading s) { return float4(p.color.rgb, v.face_state != 0 ? p.color.a : 0); }
