"""What a scene holds beside geometry: the lights, texts and axes that objects place, and their settings."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from deltaview.errors import InvalidTypeError, suggestion
from deltaview.geometry.source import Column, Source
from deltaview.shaders.kinds import described
from deltaview.shaders.shader import Shader, state_of

if TYPE_CHECKING:
    from deltaview.core.scene.object import Object

T = TypeVar("T")


class Setting(Generic[T]):
    """An attribute of a `Settable`. `check` takes a value, the attribute's name and `limits`."""

    def __init__(self, check: Callable[..., T], *limits: object) -> None:
        self._check, self._limits = check, limits

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: "Settable", owner: type) -> T: ...
    def __get__(self, instance: "Settable | None", owner: type) -> Any:
        return self if instance is None else instance.__dict__[self._name]

    def __set__(self, instance: "Settable", value: Any) -> None:
        setting = {self._name: self._check(value, self._name, *self._limits)}
        instance._check(instance.__dict__ | setting)
        instance.__dict__.update(setting)
        instance.changed()


class Settable(Source):
    """Each setting is checked as it is assigned, and renderers hear of it. A misspelt one is refused."""

    def __init__(self, **settings: object) -> None:
        super().__init__()
        for name, value in settings.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "kind" or not (name.startswith("_") or hasattr(type(self), name)):
            known = suggestion(name, self._settings())
            raise InvalidTypeError(f"{type(self).__name__} has no setting {name!r}; {known}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{n}={v!r}' for n, v in self._settings().items())})"

    def _check(self, settings: dict[str, Any]) -> None:
        """Raise if these do not go together. While it is being made, some are missing."""

    def _settings(self) -> dict[str, object]:
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}


class Fixture(Settable):
    """A light, a text or axes. `Scene.add` makes an object that places it; several objects may share one."""


def as_shader(value: object, name: str, kind: str) -> Shader | None:
    if value is None or (isinstance(value, Shader) and state_of(value).program.kind == kind):
        return value
    raise InvalidTypeError(f"{name} must be {described(kind)} or None, not {value!r}")


class Fixtures:
    """A scene's lights, texts and axes, by the objects that place them, oldest first."""

    def __init__(self) -> None:
        self.placed: dict[Object, Fixture] = {}
        self.columns = {
            "light settings": Column("objects with lights"),
            "texts": Column("objects with texts"),
            "axes settings": Column("objects with axes"),
        }
        """By the fixtures' `kind`. Each changes for the slot of an object that comes or goes with one."""

    def add(self, obj: "Object", fixture: Fixture) -> None:
        self.placed[obj] = fixture
        self.columns[fixture.kind].changed_row(obj.slot)

    def discard(self, obj: "Object") -> None:
        if fixture := self.placed.pop(obj, None):
            self.columns[fixture.kind].changed_row(obj.slot)

    def of_type(self, kind: type[T]) -> "dict[Object, T]":
        return {obj: fixture for obj, fixture in self.placed.items() if isinstance(fixture, kind)}
