"""What `--scale` and `--set` mean for a model."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import InputError
from ..kinetics.laws import Laws, Variable
from ..network.genes import Rule, genes_of
from ..network.names import Names


class Change(NamedTuple):
    """A level is multiplied by `factor`, or given `value` outright."""

    reference: int
    variable: Variable
    factor: float = 1.0
    value: float | None = None


def resolve(
    laws: Laws, scale: Mapping[str, float] | None = None, set: Mapping[str, float] | None = None
) -> list[Change]:
    """An id names a reaction's enzyme, a gene, a fixed or outside species, or a level itself."""
    targets, reactions = _Targets(laws), laws.network.reactions
    changes, genes = [], {}
    for option, given in (("--set", set), ("--scale", scale)):
        for name, text in (given or {}).items():
            number = read_amount(f"{option} {name}", text)
            references, gene = targets.find(name, option)
            if gene is not None and option == "--scale":
                genes[gene] = number
                continue
            amount = (number, None) if option == "--scale" else (1.0, number)
            if gene is not None and not number:
                genes[gene] = 0.0
            else:
                changes += [Change(r, laws.variable(r), *amount) for r in references]
    for edge in laws.edges if genes else ():
        rule = reactions[edge.reaction].rule
        if rule is not None and (factor := _activity(rule, genes)) != 1:
            changes.append(Change(edge.level, laws.variable(edge.level), factor))
    return changes


def read_amount(what: str, text: object) -> float:
    try:
        number = float(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(f"{what} needs a number of 0 or more, not {text!r}")
    return number


def _activity(rule: Rule, factors: Mapping[str, float]) -> float:
    """The scarcest subunit limits a complex; isoenzymes count as equal shares."""
    if isinstance(rule, str):
        return factors.get(rule, 1.0)
    parts = [_activity(part, factors) for part in rule[1]] or [1.0]
    return min(parts) if rule[0] == "and" else sum(parts) / len(parts)


class _Targets:
    def __init__(self, laws: Laws) -> None:
        self.laws, network = laws, laws.network
        self.kinds = Names.of_reactions(network), Names.of_species(network), Names.of_genes(network)
        own = len(network.species) + len(network.reactions)
        self.levels = {v.id: ~k for k, v in enumerate(laws.state) if k >= own}
        self.levels |= {laws.constants[k].id: k for k in laws.kept}
        self.enzymes = {v.enzyme: ~k for k, v in enumerate(laws.state) if v.enzyme}

    def find(self, name: str, option: str) -> tuple[list[int], str | None]:
        """The levels that a name stands for, and the gene if it is one."""
        if name in self.levels:
            return [self.levels[name]], None
        found = [(names, hits) for names in self.kinds if (hits := names.find(name))]
        exact = [(n, hits) for n, hits in found if name in (n.ids[hits[0]], n.labels[hits[0]])]
        if not exact and name in self.enzymes:
            return [self.enzymes[name]], None
        if not found:
            nearest = filter(None, (names.nearest(name) for names in self.kinds))
            raise InputError(
                f"{option}: the model has no reaction, species or gene {name} "
                f"(nearest: {', '.join(nearest)})"
            )
        # A spelling that fits a gene to the letter, such as `pgi`, means the gene and not PGI.
        genes = self.laws.network.genes
        exact += [(n, h) for n, h in found if n.kind == "gene" and name in genes[n.ids[h[0]]].names]
        names = (exact or found)[0][0]
        k = names.require(name, option)
        if names.kind == "gene":
            return self._of_gene(names.ids[k]), names.ids[k]
        of = self._of_species if names.kind == "species" else self._of_reaction
        return of(k, f"{option} {name}"), None

    def _of_gene(self, gene: str) -> list[int]:
        reactions = self.laws.network.reactions
        return [e.level for e in self.laws.edges if gene in genes_of(reactions[e.reaction].rule)]

    def _of_reaction(self, j: int, what: str) -> list[int]:
        levels = list(dict.fromkeys(e.level for e in self.laws.edges if e.reaction == j))
        if not levels:
            own = [v.id for v, _ in self.laws.lookup.values() if v.reaction == j]
            raise InputError(
                f"{what}: this reaction keeps its own law, which has no enzyme level; name one "
                f"of its parameters ({', '.join(own)})"
            )
        return levels

    def _of_species(self, i: int, what: str) -> list[int]:
        network = self.laws.network
        media = [e.medium for e in self.laws.edges if e.medium is not None and ~i in e.sides]
        converted = any(i in reaction.stoichiometry for reaction in network.reactions)
        if not network.species[i].ruled and (network.species[i].fixed or not converted):
            return [~i]
        if not media:
            raise InputError(
                f"{what}: the steady state decides this concentration; only fixed species and "
                "those of the medium can be changed"
            )
        return media
