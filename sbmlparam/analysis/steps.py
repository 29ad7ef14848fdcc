"""Step changes of a time course: `ID=VALUE` at the common time, `ID@SECONDS=VALUE` at its own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import libsbml

from ..errors import InputError
from ..kinetics.formula import DIMENSIONS
from ..kinetics.laws import Laws, Variable
from ..network.model import Network
from ..network.names import Names, plain_id
from ..network.record import law_parameters
from .changes import Change, read_amount, resolve
from .dynamics import Kinetics

_Levels = dict[str, tuple[float, float]]
_UNCHANGED = 1.0, 0.0


class Step(NamedTuple):
    """At `time`, each symbol becomes factor · its starting value + value, in the file's units."""

    time: float
    levels: _Levels


class _Request(NamedTuple):
    time: float
    name: str
    # Whether `number` is a factor, or else a level.
    scales: bool
    number: float


def plan_steps(
    kinetics: Kinetics,
    laws: Laws,
    scale: Mapping[str, Any],
    set: Mapping[str, Any],
    at: float,
    duration: float,
) -> list[Step]:
    """A later change of an id takes the place of an earlier one, so `ID@60=1` ends a knockout."""
    requests = [_request(key, text, False, at, duration) for key, text in set.items()]
    requests += [_request(key, text, True, at, duration) for key, text in scale.items()]
    own = {r.name: variable for r in requests if (variable := _unresolved(kinetics, laws, r))}
    steps: list[Step] = []
    standing: list[_Request] = []
    before: _Levels = {}
    for now in sorted({request.time for request in requests}):
        due = [request for request in requests if request.time == now]
        names = {request.name for request in due}
        standing = [request for request in standing if request.name not in names] + due
        changes = _resolved(laws, [r for r in standing if r.name not in own])
        for r in (r for r in standing if r.name in own):
            changes.append(Change(0, own[r.name], *((r.number,) if r.scales else (1, r.number))))
        levels = dict.fromkeys(before, _UNCHANGED) | _levels(changes, kinetics.network)
        # A dynamic species moves on, so the same level can be given to it again.
        again = {own[name].id for name in names & own.keys()}
        steps.append(
            Step(now, {k: v for k, v in levels.items() if v != before.get(k) or k in again})
        )
        before = levels
    return steps


def _request(key: str, text: Any, scales: bool, at: float, duration: float) -> _Request:
    what = f"{'--scale' if scales else '--set'} {key}"
    name, timed, when = key.partition("@")
    time = read_amount(f"the time of {what}", when) if timed else at
    if time >= duration:
        raise InputError(
            f"{what}: {time:g} s is not before the end of the time course at {duration:g} s; "
            "give a longer --duration"
        )
    return _Request(time, name.strip(), scales, read_amount(what, text))


def _resolved(laws: Laws, requests: list[_Request]) -> list[Change]:
    factors = {r.name: r.number for r in requests if r.scales}
    return resolve(laws, factors, {r.name: r.number for r in requests if not r.scales})


def _levels(changes: list[Change], network: Network) -> _Levels:
    levels: _Levels = {}
    for change in changes:
        factor, value = levels.get(change.variable.id, _UNCHANGED)
        if change.value is not None:
            concentration, time = DIMENSIONS.get(change.variable.quantity, (0, 0))
            unit = network.concentration_unit**concentration * network.time_unit**time
            factor, value = 0.0, change.value / unit
        levels[change.variable.id] = factor * change.factor, value * change.factor
    return levels


def _unresolved(kinetics: Kinetics, laws: Laws, request: _Request) -> Variable | None:
    """What only a time course can change: a dynamic species, or a law that is not ours."""
    try:
        _resolved(laws, [request])
    except InputError:
        name, network, model = request.name, kinetics.network, kinetics.document.getModel()
        species = Names.of_species(network).find(name)
        reactions = Names.of_reactions(network).find(name)
        exact = len(species) == 1 and name in (
            network.species[species[0]].id,
            plain_id(network.species[species[0]].id),
        )
        if len(reactions) == 1 and request.scales and not exact:
            return Variable(_activity(model, model.getReaction(reactions[0])), "activity")
        if len(species) == 1 and (exact or not reactions) and not network.species[species[0]].ruled:
            return Variable(network.species[species[0]].id, "concentration")
        free = model.getParameter(name) is not None and model.getAssignmentRule(name) is None
        # One of our constants, changed alone, would break its reaction's Haldane relation.
        if free and not any(name in law_parameters(r) for r in model.getListOfReactions()):
            return Variable(name, "parameter")
        raise
    return None


def _activity(model: libsbml.Model, reaction: libsbml.Reaction) -> str:
    """Multiply a law by a new parameter of 1, which stands in for its enzyme level."""
    name = f"sbmlparam_activity_{reaction.getId()}"
    if model.getParameter(name) is None:
        parameter = model.createParameter()
        parameter.setId(name)
        parameter.setValue(1.0)
        parameter.setConstant(True)
        product = libsbml.parseL3Formula(f"{name} * rate")
        product.replaceChild(1, reaction.getKineticLaw().getMath().deepCopy())
        reaction.getKineticLaw().setMath(product)
    return name
