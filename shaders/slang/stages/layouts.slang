// Mentions each struct that Python fills, so that its layout is reflected.
import deltaview;
import stages.damage_box;
import stages.item;
import stages.label;

StructuredBuffer<DamageBox> layoutDamageBox;
StructuredBuffer<Frame> layoutFrame;
StructuredBuffer<Item> layoutItem;
StructuredBuffer<Label> layoutLabel;
StructuredBuffer<Light> layoutLight;
StructuredBuffer<Lighting> layoutLighting;
StructuredBuffer<Marking> layoutMarking;
StructuredBuffer<Shadow> layoutShadow;
StructuredBuffer<Surroundings> layoutSurroundings;
StructuredBuffer<Style> layoutStyle;
StructuredBuffer<View> layoutView;

[shader("compute")] [numthreads(1, 1, 1)] void main() {}
