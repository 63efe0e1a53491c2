// Moves the frame's constants on to the next group of views, so that one recording can draw them all.
import deltaview;

struct Arguments
{
    uint* firstView; // where these two fields of `frame` are
    uint* view;
}

[vk::push_constant] ConstantBuffer<Arguments> arguments;

[shader("compute")] [numthreads(1, 1, 1)]
void main()
{
    uint first = frame.firstView + frame.viewCount;
    *arguments.firstView = first;
    uint words = sizeof(View) / 4; // copied one by one, since lavapipe cannot store a whole `View`
    for (uint i = 0; i < words; i++)
        arguments.view[i] = ((uint*)frame.views)[first * words + i];
}
