"""Named, replaceable parts. Listing them imports none of their code."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any
from warnings import warn

from lad_core.errors import LadError
from lad_core.params import Params


@dataclass(frozen=True)
class Component:
    """A detector, strategy, φ, γ or λ: what it is called, what it takes, and where its code is."""

    name: str
    title: str
    summary: str
    target: str | Callable[..., Any]  # "module:attribute", imported on first use
    params: type[Params] = Params
    traits: tuple[str, ...] = ()

    def load(self) -> Callable[..., Any]:
        return resolve_name(self.target) if isinstance(self.target, str) else self.target


class Registry:
    """The built-in components of one kind, and those that installed packages add to an entry-point group."""

    def __init__(self, kind: str, group: str, built_in: Iterable[Component]) -> None:
        self.kind = kind
        self._group = group
        self._built_in = list(built_in)

    @cached_property
    def _components(self) -> dict[str, Component]:
        found = {component.name: component for component in self._built_in}
        for point in entry_points(group=self._group):
            try:
                component = point.load()
                found.setdefault(component.name, component)
            except Exception as error:  # one broken package must not take the product down
                warn(f"The {self.kind} '{point.name}' could not be loaded: {error}", stacklevel=2)
        return found

    def add(self, component: Component) -> None:
        self._components[component.name] = component

    def __iter__(self) -> Iterator[Component]:
        return iter(self._components.values())

    def __getitem__(self, name: str) -> Component:
        if name not in self._components:
            raise LadError(f"There is no {self.kind} '{name}'; use one of: {', '.join(self._components)}.")
        return self._components[name]

    def title(self, name: str) -> str:
        """The name to show. A stored run may name a component that is not installed here."""
        return self._components[name].title if name in self._components else name
