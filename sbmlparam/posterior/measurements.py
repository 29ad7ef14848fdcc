"""The likelihood of what was measured in steady states."""

import math
from collections import defaultdict

from ..data.observations import Observation, Observations
from ..data.regulation import enzyme_of
from ..data.uncertainty import fitted_value
from ..kinetics.laws import Laws
from ..network.genes import enzyme_level, genes_of
from .conditions import Setup
from .terms import MAGNITUDE, TAIL, Row, Rows

# How ln(active enzyme / protein) varies between conditions, and between enzymes. Part of a
# protein may be inactive, so falling short of it is this much cheaper than exceeding it.
_ACTIVITY_SD, _ACTIVITY_SHARED_SD, _INACTIVE = 0.35, 0.4, 0.5


def add_measurements(rows: Rows, laws: Laws, observations: Observations, setup: Setup) -> None:
    condition = setup.condition
    c, name = condition.index, condition.name
    concentrations, fluxes = laws.concentrations(c), laws.fluxes(c)
    levels = {
        (laws.edges[e].reaction, laws.edges[e].enzyme): laws.edges[e].level for e in condition.edges
    }
    # Maud's errors are normal throughout.
    idle, tail = [], TAIL if laws.network.maud is None else math.inf
    for row in observations.of("concentration", "flux", "growth_rate", "enzyme", condition=name):
        if row.quantity == "concentration":
            terms = {rows.total({concentrations[i]: n for i, n in row.species.items()}): 1.0}
        elif row.quantity == "enzyme":
            level = levels.get((row.reaction, enzyme_of(row, laws.network).id))
            if level is None:
                idle.append(row)
                continue
            terms = {laws.at(level, c): 1.0}
        else:
            terms = {fluxes[j]: n for j, n in row.reactions.items()}
            if row.scale and not any(setup.flux[j] for j in row.reactions):
                idle.append(row)
                continue
            terms = {rows.feature(MAGNITUDE, terms): 1.0} if row.scale else terms
        terms |= _scale(laws, row)
        rows.add(Row(terms, fitted_value(row), row.error, tail, sources=[row]))
    observations.leave_out(idle, "the reaction carries no flux in this condition")
    _add_proteins(rows, laws, observations, setup)


def _scale(laws: Laws, row: Observation) -> dict[int, float]:
    return dict(laws.lookup["scale", -1, -1, row.scale][1].terms) if row.scale else {}


def _add_proteins(rows: Rows, laws: Laws, observations: Observations, setup: Setup) -> None:
    """Reactions with the same proteins share them; others that overlap divide them by flux."""
    condition, reactions = setup.condition, laws.network.reactions
    measured: dict[str, list[Observation]] = defaultdict(list)
    for row in observations.of("protein", condition=condition.name):
        measured[row.gene].append(row)
    if not measured or laws.activity is None:
        return
    sharing = defaultdict(list)
    for edge in (laws.edges[e] for e in condition.edges if laws.edges[e].kcat is not None):
        genes = frozenset(genes_of(reactions[edge.reaction].rule)) & measured.keys()
        if genes:
            sharing[frozenset(genes)].append(edge)
    demand = {
        genes: sum(abs(setup.flux[edge.reaction]) for edge in edges) or 1e-30
        for genes, edges in sharing.items()
    }
    total_demand: dict[str, float] = defaultdict(float)
    for genes, flux in demand.items():
        for gene in genes:
            total_demand[gene] += flux
    for genes, edges in sharing.items():
        sources = [row for gene in sorted(genes) for row in measured[gene]]
        share = {
            gene: demand[genes]
            / total_demand[gene]
            * math.exp(sum(map(fitted_value, measured[gene])) / len(measured[gene]))
            for gene in genes
        }
        rules = [reactions[edge.reaction].rule for edge in edges]
        available = max(enzyme_level(rule, share.get) or 0.0 for rule in rules if rule)
        error = sum(row.error for row in sources) / len(sources)
        used = rows.total({laws.at(edge.level, condition.index): 1.0 for edge in edges})
        rows.add(
            Row(
                {used: 1.0, laws.at(laws.activity, condition.index): -1.0}
                | _scale(laws, sources[0]),
                math.log(available),
                math.hypot(error, _ACTIVITY_SD),
                TAIL,
                _INACTIVE,
                ("protein", genes),
                _ACTIVITY_SHARED_SD,
                sources,
            )
        )
    idle = [row for gene, own in measured.items() if gene not in total_demand for row in own]
    observations.leave_out(idle, "no reaction of this protein carries flux in this condition")
