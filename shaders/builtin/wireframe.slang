import deltaview;
import edges;

[DrawEdges("edge", "position")] [Size(1)] [DepthBias(2)]
struct Inputs { [Default(0)] float4 edge_color; [Default(0)] int edge_state; }
struct Parameters { [Default(0.08, 0.08, 0.1)] [Color] [Alpha] float4 color; }

float4 shade(Inputs v, Parameters p, Shading s) { return edgeColor(p.color, v.edge_color, v.edge_state); }
