"""One run of xatlas, as a program: a pickled job comes in, and its pickled result goes out.

Destroying an `xatlas.Atlas` can wait for ever on one of its threads (seen in 0.0.11, on a busy machine), so
this process ends without doing that. It does not import deltaview, which would take five times as long.
"""

import os
import pickle
import sys
import traceback

if __name__ == "__main__":
    import xatlas

    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing xatlas prints gets into the answer
    points, triangles, resolution, padding = pickle.load(sys.stdin.buffer)
    atlas, options, status = xatlas.Atlas(), xatlas.PackOptions(), 1
    try:
        options.resolution, options.padding = resolution, padding
        (atlas.add_mesh if points.shape[1] == 3 else atlas.add_uv_mesh)(points, triangles)
        atlas.generate(pack_options=options)
        with answer:
            pickle.dump((*atlas[0][1:], (atlas.width, atlas.height), atlas.texels_per_unit), answer)
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)
