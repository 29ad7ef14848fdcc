"""An empty data table for a network, ready to fill in."""

import pandas as pd

from ..network.model import Network, Reaction
from ..network.names import plain_id
from .quantities import QUANTITIES

_COLUMNS = [
    "quantity",
    "reaction",
    "species",
    "gene",
    "parameter",
    "condition",
    "value",
    "sd",
    "gsd",
    "unit",
    "name",
]


def template(network: Network) -> pd.DataFrame:
    """A row for each constant and state that the model has; regulators are the user's to add."""

    def label(sbml_id: str) -> str:
        # The prefix goes only where that leaves no doubt.
        return network.labels.get(
            sbml_id, sbml_id if plain_id(sbml_id) in ids else plain_id(sbml_id)
        )

    ids = {s.id for s in network.species} | {r.id for r in network.reactions}
    rows: list[tuple[str, ...]] = []
    for reaction in network.reactions:
        for quantity, i, parameter in _of_reaction(network, reaction):
            species = label(network.species[i].id) if i >= 0 else ""
            rows.append((quantity, label(reaction.id), species, "", parameter, reaction.name))
    for s in network.species:
        if not (s.solvent or s.ruled):
            rows.append(("concentration", "", label(s.id), "", "", s.name))
    rows += [
        ("protein", "", "", label(g.id), "", "".join(g.names[:1])) for g in network.genes.values()
    ]
    if network.biomass is not None:
        rows.append(("growth_rate", "", "", "", "", ""))
    order = list(QUANTITIES)
    rows.sort(key=lambda row: order.index(row[0]))
    table = pd.DataFrame(rows, columns=[*_COLUMNS[:5], "name"])
    units = {name: quantity.unit for name, quantity in QUANTITIES.items()}
    if network.has_bounds:
        units |= dict.fromkeys(("flux", "lower_bound"), "mmol/gDW/h")
    table["unit"] = table.quantity.map(units) if network.maud is None else ""
    unneeded = [column for column in ("gene", "parameter") if not table[column].any()]
    return table.reindex(columns=_COLUMNS, fill_value="").drop(columns=unneeded)


def _of_reaction(network: Network, reaction: Reaction) -> list[tuple[str, int, str]]:
    """Quantities, each with its species and its parameter or isoenzyme."""
    found = [("flux", -1, "")]
    if reaction.law == "kept":
        return found + [("parameter", -1, name) for name, _ in reaction.parameters]
    if reaction.role != "enzyme":
        medium = reaction.role == "exchange" and network.has_bounds
        return found + [("lower_bound", -1, "")] * medium
    found.append(("keq", -1, ""))
    binding = [
        i
        for i, n in reaction.stoichiometry.items()
        if not network.species[i].solvent and (n < 0 or reaction.law != "irreversible")
    ]
    for enzyme in reaction.enzymes:
        name = enzyme.id if len(reaction.enzymes) > 1 else ""
        found += [("kcat", -1, name), ("enzyme", -1, name), *(("km", i, name) for i in binding)]
    return found
