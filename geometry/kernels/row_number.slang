// Each row's own number. It needs `index` only so that it is derived again when the faces change.
import deltaview;

struct Sources { Stream<uint3> index; }

int derive(Sources s, Element e) { return e.row; }
