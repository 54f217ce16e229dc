"""A search space: a union of branches, each a set of dimensions."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from orchestrator.space.dimensions import Choice, Dimension, Range, Tied, canonical, is_among

Branch = dict[str, Dimension]  # a dimension comes after those that it depends on
Pick = Callable[[str, Choice | Range], float]


@dataclass(frozen=True)
class Configuration:
    params: dict[str, Any]
    point: dict[str, float]  # axis to coordinate, for the axes that were active and offered a choice


def identity(params: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted((name, canonical(value)) for name, value in params.items()))


@dataclass(frozen=True)
class Space:
    branches: tuple[Branch, ...]

    def build(self, pick: Pick) -> Configuration:
        """One configuration, asking `pick` for the coordinate on each axis that turns out to be active."""
        params: dict[str, Any] = {}
        point: dict[str, float] = {}

        def choose(axis: str, dimension: Choice | Range) -> Any:
            if dimension.size == 1:
                return dimension.value(0)
            point[axis] = pick(axis, dimension)
            return dimension.value(point[axis])

        number = choose("branch", self._branch_choice)
        for name, dimension in self.branches[number].items():
            if not dimension.is_active(params):
                continue
            if not isinstance(dimension, Tied):
                params[name] = choose(f"{number}:{name}", dimension)
            elif dimension.same_as in params:
                params[name] = params[dimension.same_as]
        return Configuration(params, point)

    def grid(self) -> Iterator[Configuration]:
        """Every configuration of a finite space, lazily. Branches that overlap give some more than once."""
        wheels: list[list[Any]] = []  # an odometer: [index, size] for each axis, in the order met

        def pick(_: str, dimension: Choice | Range) -> float:
            if (position := next(positions)) == len(wheels):
                wheels.append([0, dimension.size])
            return dimension.coordinate(wheels[position][0])

        while True:
            positions = count()
            yield self.build(pick)
            while wheels and wheels[-1][0] + 1 == wheels[-1][1]:
                wheels.pop()
            if not wheels:
                return
            wheels[-1][0] += 1

    @property
    def axes(self) -> dict[str, Choice | Range]:
        return {"branch": self._branch_choice} | {
            f"{number}:{name}": dimension
            for number, branch in enumerate(self.branches)
            for name, dimension in branch.items()
            if not isinstance(dimension, Tied)
        }

    @property
    def deciding(self) -> list[str]:
        """The axes on which it depends whether others are active."""
        axes = [f"{number}:{name}" for number, branch in enumerate(self.branches) for name in _deciding(branch)]
        return sorted(axes) + ["branch"] * (len(self.branches) > 1)

    def locate(self, params: Mapping[str, Any]) -> dict[str, float]:
        """The point nearest to parameters from another space, without the axes on which they say nothing."""

        def within(number: int, branch: Branch) -> dict[str, float]:
            free = {name: each for name, each in branch.items() if name in params and not isinstance(each, Tied)}
            found = ((name, each.nearest(params[name])) for name, each in free.items())
            return {f"{number}:{name}": coordinate for name, coordinate in found if coordinate is not None}

        def agreement(number: int) -> int:
            axes = self.axes
            return sum(axes[axis].value(at) == params[axis.partition(":")[2]] for axis, at in points[number].items())

        points = [within(number, branch) for number, branch in enumerate(self.branches)]
        best = max(range(len(points)), key=agreement)
        return points[best] | {"branch": best}

    @cached_property
    def size(self) -> float:
        """The number of configurations, with any overlap between branches counted twice. It may be infinite."""
        sizes = [math.inf if math.inf in each else math.prod(each) for _, each in self._cases()]
        return math.inf if math.inf in sizes else sum(sizes)

    @cached_property
    def possible(self) -> dict[str, list[Choice | Range]]:
        """For each parameter that is ever active, the dimensions that it is drawn from."""
        found: dict[str, list[Choice | Range]] = {}
        for case, _ in self._cases():
            for name, dimension in case.items():
                if dimension not in found.setdefault(name, []):
                    found[name].append(dimension)
        return found

    @property
    def fixed(self) -> dict[str, Any]:
        """The parameters that only ever have one value."""
        return {
            name: dimensions[0].value(0)
            for name, dimensions in self.possible.items()
            if all(each.size == 1 and each.value(0) == dimensions[0].value(0) for each in dimensions)
        }

    @property
    def searched(self) -> list[str]:
        fixed = self.fixed
        return [name for name in self.possible if name not in fixed]

    def fix(self, values: Mapping[str, Any]) -> "Space":
        """The space with these parameters fixed. Of a union, the branches that offer a value are the ones kept."""
        branches = list(self.branches)
        for name, value in values.items():
            offering = [
                branch
                for branch in branches
                if not isinstance(old := branch.get(name), Choice) or is_among(value, old.values)
            ]
            branches = [
                branch | {name: Choice(values=[value], when=branch[name].when if name in branch else {})}
                for branch in offering or branches
            ]
        return Space(tuple(branches))

    def dump(self) -> list[dict[str, Any]]:
        """As a space file would have it."""
        return [
            {
                name: dimension.model_dump(exclude_unset=True, exclude=None if dimension.when else {"when"})
                for name, dimension in branch.items()
            }
            for branch in self.branches
        ]

    @cached_property
    def _branch_choice(self) -> Choice:
        return Choice(values=list(range(len(self.branches))))

    def _cases(self) -> Iterator[tuple[dict[str, Choice | Range], list[float]]]:
        """The active dimensions and their free sizes, for each setting of the parameters that others depend on."""
        for branch in self.branches:
            deciding = _deciding(branch)
            for setting in Space(({name: branch[name] for name in branch if name in deciding},)).grid():
                case: dict[str, Choice | Range] = {}
                sizes = []
                for name, dimension in branch.items():
                    if not dimension.is_active(setting.params):
                        continue
                    if not isinstance(dimension, Tied):
                        case[name] = dimension
                        sizes.append(1 if name in deciding else dimension.size)
                    elif dimension.same_as in case:
                        case[name] = case[dimension.same_as]
                yield case, sizes


def _deciding(branch: Branch) -> set[str]:
    names = {name for dimension in branch.values() for name in dimension.when}
    for name, dimension in reversed(branch.items()):
        if name in names and isinstance(dimension, Tied):
            names.add(dimension.same_as)
    return names
