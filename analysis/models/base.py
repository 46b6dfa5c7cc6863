"""What a model is: named parameters and three pure steps.

Every array that a step sees has the participants along its last axis, so a parameter (one value a
participant) combines with a state (one row an option) by plain arithmetic.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from uuid import uuid4

import jax
import jax.numpy as jnp
from jax import Array

from app.errors import DecklabError

Values = Mapping[str, Array]
State = Any  # an array, or a tuple or dict of arrays


def in_floats(state: State) -> State:
    """A compiled loop needs one type throughout, and a step may give whole numbers or tests."""
    return jax.tree.map(lambda part: jnp.asarray(part, float), state)


class Options(NamedTuple):
    """What a participant knows before the first trial."""

    present: Array  # [options, people]: 0 where a person's task has fewer options than others'
    chances: Array  # [outcomes, options, people], as described; 0 where nothing is described
    amounts: Array  # [outcomes, options, people], in points

    @property
    def zeros(self) -> Array:
        """A zero for every option, the usual starting state."""
        return jnp.zeros(self.present.shape)

    @property
    def count(self) -> Array:  # type: ignore[override]
        """How many options each person has."""
        return self.present.sum(axis=0)

    @property
    def described(self) -> Array:
        """1 for each option that has a description, else 0."""
        return jnp.where(self.chances.sum(axis=0) > 0, 1.0, 0.0)


class Seen(NamedTuple):
    """What a participant did and saw on one trial."""

    chosen: Array  # [options, people]: 1 for the chosen option, else 0
    points: Array  # [people]: its net outcome
    gain: Array  # [people]
    loss: Array  # [people], as a positive amount
    shown: Array  # [options, people]: 1 where an option's outcome was displayed
    shown_points: Array  # [options, people]: those outcomes; 0 where none was displayed


@dataclass(frozen=True)
class Parameter:
    """A named parameter. `value` is what simulations use; equal bounds fix it."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    value: float = field(kw_only=True)
    meaning: str = field(default="", kw_only=True)

    def __post_init__(self) -> None:
        self.check(self.value)

    def check(self, value: float) -> None:
        if not (math.isfinite(value) and self.low <= value <= self.high):
            raise DecklabError(
                f"Parameter {self.name} is {value:g}, which is not within its bounds, "
                f"{self.low:g} to {self.high:g}. Give a value between them, or wider bounds."
            )

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    def within(self, low: float, high: float) -> "Parameter":
        """The same parameter with other bounds."""
        if not low <= high:
            raise DecklabError(
                f"Parameter {self.name} cannot run from {low:g} to {high:g}. "
                "Give the lower bound first."
            )
        return replace(self, low=low, high=high, value=min(max(self.value, low), high))


@dataclass(frozen=True, eq=False)
class Model:
    """A learning model, from which likelihood, gradient and simulation are all derived.

    start(p, options)       the state before trial 1
    values(p, state, trial) each option's value on that trial (from 1); choice is their softmax
    update(p, state, seen)  the state after the outcome
    weight(p, state)        each option's weight on its description, if the model has one
    """

    name: str
    parameters: Sequence[Parameter]
    start: Callable[[Values, Options], State]
    values: Callable[[Values, State, Array], Array]
    update: Callable[[Values, State, Seen], State]
    weight: Callable[[Values, State], Array] | None = None
    summary: str = ""
    citation: str = ""
    published: bool = False  # whether the parameters' values are the cited paper's
    needs_descriptions: bool = False
    needs_one_prize: bool = False
    splits_gain_and_loss: bool = False
    ignores_forgone: bool = False
    # Survives pickling, so that a worker compiles a model once however often it receives it.
    _identity: int = field(init=False, repr=False, default_factory=lambda: uuid4().int)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and other._identity == self._identity

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def free(self) -> tuple[Parameter, ...]:
        """The parameters that a fit estimates."""
        return tuple(parameter for parameter in self.parameters if not parameter.fixed)

    @property
    def defaults(self) -> dict[str, float]:
        """The published values or, where there are none, the documented defaults."""
        return {parameter.name: float(parameter.value) for parameter in self.parameters}

    def complete(self, free: Iterable[Any]) -> dict[str, Any]:
        """Every parameter by name, from the free ones' values in their order."""
        return self.defaults | {p.name: value for p, value in zip(self.free, free, strict=True)}

    def adjusted(
        self,
        fix: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float, float]] | None = None,
    ) -> "Model":
        """The same model with some parameters given other bounds, or fixed within theirs."""
        fix, bounds = fix or {}, bounds or {}
        self.check_names([*fix, *bounds])
        parameters = [p.within(*bounds[p.name]) if p.name in bounds else p for p in self.parameters]
        for index, parameter in enumerate(parameters):
            if (value := fix.get(parameter.name)) is not None:
                parameters[index] = replace(parameter, value=value).within(value, value)
        return replace(self, parameters=parameters) if fix or bounds else self

    def check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.names:
                known = ", ".join(self.names) or "none"
                raise DecklabError(
                    f"Model {self.name} has no parameter {name!r}. Its parameters: {known}."
                )
