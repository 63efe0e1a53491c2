"""Which frame a viewport renders next, if any, and which it shows. Deciding does not visit the scene."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from time import perf_counter

from deltaview.core.frame import Frame, PendingFrame, Stats
from deltaview.core.graph.schedule import Progress, Schedule
from deltaview.core.passes.progressive import progressive_graph
from deltaview.core.renderer import Renderer
from deltaview.core.scene.camera import Camera
from deltaview.core.scene.camera_snapshot import snapshot, unchanged
from deltaview.geometry.arrays import Array

_REFINEMENT = Schedule("progressive", target_samples=32, preview_every=4)
_STILL_AFTER = 0.2  # seconds


class FrameSource:
    """A change is drawn by the renderer's own graph. Once still, the progressive graph takes its place.

    A graph or a schedule of the user's is never replaced, and is iterated for as long as it has work.
    """

    def __init__(self, renderer: Renderer) -> None:
        self.renderer = renderer
        self.shown: Frame | None = None
        self.stats = Stats()
        """Those of the last frame that showed a change."""
        self.count = 0
        self.changes = 0
        """How many of the frames were for a change, and not to refine the one before."""
        self.wants_ids = False
        self.ids: Array | None = None
        """While `wants_ids`: the object at each pixel of `shown`."""
        self.refine = True
        self._standard = self._setup()
        # Rays would have the whole scene's BVH built at every pause, and dropped at every move.
        self._progressive = progressive_graph(traced=False)
        self._camera: list[object] = []  # its snapshot, as of the last frame
        self._in_flight: PendingFrame | None = None
        self._improvement: PendingFrame | None = None
        self._progress: Progress | None = None
        self._refined = False
        """Whether the last frame was the progressive graph's."""
        self._has_ids = False
        self._changed_at = 0.0

    @property
    def unfinished(self) -> bool:
        """Whether a change is on its way to the screen."""
        return self._in_flight is not None

    @property
    def improving(self) -> bool:
        more = self._progress is not None and self._progress.needs_more_work
        return more or self._improvement is not None or (self._refines() and not self._refined)

    @property
    def pickable(self) -> bool:
        return bool(self._camera)

    def switch_to(self, renderer: Renderer) -> None:
        """The picture stays until the new renderer has one."""
        old, self.renderer, self._camera = self.renderer, renderer, []
        self._in_flight = self._improvement = self.ids = None
        old.close()

    def outdated(self, camera: Camera, size: tuple[int, int]) -> bool:
        renderer = self.renderer
        if (self._refined and not self._refines()) or (self.wants_ids and not self._has_ids):
            return True
        with self._refining() if self._refined else nullcontext():
            stale = renderer.stale or renderer.progress is not self._progress  # or another has rendered
        return stale or size != renderer.size or self._has_moved(camera)

    def advance(self, camera: Camera, size: tuple[int, int], streaming: bool) -> None:
        """While `streaming`, a frame is drawn and read back during the making of the next one.

        Otherwise it is waited for: that is the shortest way from a mouse event to the screen.
        """
        earlier, self._in_flight = self._in_flight, None
        if self.outdated(camera, size):
            overlap = streaming and self.shown is not None and size == self.renderer.size
            # After a move of the camera no pixel is reused, so the frame may be writable and painted on.
            has_moved = self.pickable and self._has_moved(camera)
            self.renderer.size, self._improvement, self._refined = size, None, False
            aovs = ("object_id",) if self.wants_ids else ()
            latest = self._submit(camera, aovs, "writable" if has_moved else "numpy")
            self._changed_at, self._has_ids, self.changes = perf_counter(), self.wants_ids, self.changes + 1
            if overlap:
                self._in_flight = latest
            else:
                earlier = latest
        if earlier is not None:
            self.shown = earlier.result()
            self.stats, self.ids = self.shown.stats, self.shown.aovs.get("object_id")

    def improve(self, camera: Camera) -> bool:
        """Go on with a picture that is up to date, without waiting. Returns whether `shown` is new."""
        finished, progress = self._improvement, self._progress
        if progress is None or (finished is not None and not finished.done()):
            return False
        self._improvement, before = None, self.shown
        if finished is not None:
            frame = finished.result()
            self.shown = frame if progress.published and not progress.reset else before  # one sample is noisy
        starts = self._refines() and not self._refined and perf_counter() > self._changed_at + _STILL_AFTER
        if starts or progress.needs_more_work:
            self._refined |= starts
            with self._refining() if self._refined else nullcontext():
                self._improvement = self._submit(camera)
        return self.shown is not before

    def _submit(self, camera: Camera, aovs: tuple[str, ...] = (), output: str = "numpy") -> PendingFrame:
        pending = self.renderer.submit(camera, aovs, output)
        self._camera, self._progress = snapshot([camera]), self.renderer.progress
        self.count += 1
        return pending

    def _has_moved(self, camera: Camera) -> bool:
        return not unchanged(self._camera, snapshot([camera]))

    def _setup(self) -> object:
        return self.renderer.graph, self.renderer.graph.compile(), self.renderer.schedule

    def _refines(self) -> bool:
        return self.refine and self._setup() == self._standard

    @contextmanager
    def _refining(self) -> Iterator[None]:
        """Only for the moment, so that handlers always find the renderer as they left it."""
        renderer = self.renderer
        own = renderer.graph, renderer.schedule
        renderer.graph, renderer.schedule = self._progressive, _REFINEMENT
        try:
            yield
        finally:
            renderer.graph, renderer.schedule = own
