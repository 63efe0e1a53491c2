"""The images that the device holds: each once, for as long as anything uses it.

An edit costs its region. One that nothing shown needs waits, and costs nothing.
"""

from collections.abc import Callable, Hashable, Iterable

from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.plan import Plan, TextureKey
from deltaview.geometry.source import ChangeLog
from deltaview.shaders.texture import Texels


class TextureUploads(Node):
    """It reports the users of the images that it uploads."""

    name = "textures"
    inputs = ("texels", "label atlas", "materials", "lights", "labels")

    def __init__(self, log: ChangeLog) -> None:
        self.is_wanted: Callable[[Hashable], bool] = bool
        """Whether anything shown needs a user, which is a row of `Materials` or the name of a node."""
        self._log, self._waiting = log, ChangeLog()
        # There may be many thousands, so these hold no sets, which every garbage collection would visit.
        self._users: dict[TextureKey, dict[Hashable, None]] = {}
        self._keys: dict[Texels, tuple[TextureKey, ...]] = {}
        self._held: dict[Hashable, tuple[TextureKey, ...]] = {}

    def hold(self, user: Hashable, keys: Iterable[TextureKey], plan: Plan) -> None:
        """Keep these on the device in place of what `user` held before."""
        old, new = self._held.pop(user, ()), tuple(keys)
        if new:
            self._held[user] = new
        for key in new:
            if key in self._users:
                self._users[key][user] = None
            else:
                self._users[key], plan.textures[key] = {user: None}, None
                self._keys[key.texels] = (*self._keys.get(key.texels, ()), key)
                self._log.watch((key.texels,))
        for key in set(old).difference(new) if old else ():
            del self._users[key][user]
            if not self._users[key]:
                self._drop(key, plan)

    def users_of(self, texels: Texels) -> set[Hashable]:
        return {user for key in self._keys.get(texels, ()) for user in self._users[key]}

    def wake(self) -> None:
        """Log again the waiting edits that something shown now needs."""
        for waiting in list(self._waiting.entries.values()):
            for texels in [texels for texels in waiting if self._is_wanted(texels)]:
                self._log.include(texels, waiting[texels])
                self._waiting.forget(texels)

    def update(self, changes: Changes, plan: Plan) -> set[Hashable] | None:
        for texels, dirty in (*changes.get("texels", {}).items(), *changes.get("label atlas", {}).items()):
            if not self._is_wanted(texels):
                self._waiting.include(texels, dirty)
                continue
            for key in self._keys[texels]:
                plan.textures.setdefault(key, None if dirty is None else dirty.parts)
        return set[Hashable]().union(*map(self._users.__getitem__, plan.textures)) or None

    def close(self) -> None:
        self._log.unwatch(self._keys)
        self.is_wanted = bool

    def _drop(self, key: TextureKey, plan: Plan) -> None:
        del self._users[key]
        plan.textures.pop(key, None)
        plan.dropped_textures.append(key)
        if others := tuple(other for other in self._keys.pop(key.texels) if other != key):
            self._keys[key.texels] = others
        else:
            self._log.unwatch((key.texels,))
            self._waiting.forget(key.texels)

    def _is_wanted(self, texels: Texels) -> bool:
        return any(self.is_wanted(user) for key in self._keys[texels] for user in self._users[key])
