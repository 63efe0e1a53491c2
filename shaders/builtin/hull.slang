import deltaview;
import edges;

[DrawEdges("control_edge", "control_position")] [Size(1.25)] [DepthBias(2)]
struct Inputs { [Default(0)] float4 control_edge_color; [Default(0)] int control_edge_state; }
struct Parameters { [Default(0.62, 0.68, 0.78)] [Color] [Alpha] float4 color; }

float4 shade(Inputs v, Parameters p, Shading s)
{
    return edgeColor(p.color, v.control_edge_color, v.control_edge_state);
}
