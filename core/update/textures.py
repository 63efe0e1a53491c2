"""The images that the device holds: each once, for as long as anything uses it.

An edit costs its region. One that nothing shown needs waits, and costs nothing.
"""

from collections.abc import Callable, Hashable, Iterable

from deltaview.core.update.dependency_graph import Changes, Node
from deltaview.core.update.plan import Plan, TextureKey
from deltaview.geometry.source import ChangeLog, Source
from deltaview.shaders.texture import Texels


class TextureUploads(Node):
    """It reports the users of the images that it uploads."""

    name = "textures"
    inputs = ("texels", "label atlas", "materials", "lights", "labels")

    def __init__(self, log: ChangeLog) -> None:
        self.users: dict[Texels, dict[TextureKey, set[Hashable]]] = {}
        """A user is a row of `Materials`, or the name of a node."""
        self.by_format: dict[Source, Texels] = {}
        self.is_wanted: Callable[[Hashable], bool] = bool
        """Whether anything shown needs a user."""
        self._log, self._waiting = log, ChangeLog()
        self._held: dict[Hashable, set[TextureKey]] = {}

    def hold(self, user: Hashable, keys: Iterable[TextureKey], plan: Plan) -> None:
        """Keep these on the device in place of what `user` held before."""
        old, new = self._held.pop(user, set()), set(keys)
        if new:
            self._held[user] = new
        for key in new - old:
            forms = self.users.setdefault(key.texels, {})
            if key not in forms:
                self._log.watch((key.texels, key.texels.structure))
                self.by_format[key.texels.structure], plan.textures[key] = key.texels, None
            forms.setdefault(key, set()).add(user)
        for key in old - new:
            forms = self.users[key.texels]
            forms[key].remove(user)
            if not forms[key]:
                del forms[key]
                plan.textures.pop(key, None)
                plan.dropped_textures.append(key)
            if not forms:
                del self.users[key.texels], self.by_format[key.texels.structure]
                self._log.unwatch((key.texels, key.texels.structure))
                self._waiting.forget(key.texels)

    def users_of(self, texels: Texels) -> set[Hashable]:
        return set[Hashable]().union(*self.users.get(texels, {}).values())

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
            for key in self.users[texels]:
                plan.textures.setdefault(key, None if dirty is None else dirty.parts)
        return set[Hashable]().union(*(self.users[key.texels][key] for key in plan.textures)) or None

    def close(self) -> None:
        self._log.unwatch(source for texels in self.users for source in (texels, texels.structure))
        self.is_wanted = bool

    def _is_wanted(self, texels: Texels) -> bool:
        return any(self.is_wanted(user) for users in self.users[texels].values() for user in users)
