// What the steps of a path share. Between two of them, stages/bake/shade.slang lands it on what it hit.
import deltaview;
import deltaview.trace;
__exported import stages.bake.sheet;

Shading shadingAt(Path path)
{
    Shading s = {};
    s.relative = path.relative;
    s.position = path.relative + frame.eye;
    s.view = s.face_normal = path.faceNormal;
    s.pixel_size = path.pixelSize;
    s.time = frame.time;
    s.front = true;
    return s;
}

void aim(Path* path, Ray ray, Hit hit)
{
    path.item = hit.item;
    path.instance = hit.instance;
    path.triangle = hit.triangle;
    path.weights = hit.weights;
    path.front = uint(hit.front);
    path.cutPoint = ray.origin + hit.distance * ray.direction;
    path.cutNormal = hit.face_normal * (!hit.on_cut ? 0 : hit.front ? 1 : -1);
}
