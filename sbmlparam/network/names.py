"""Find species, reactions and genes by the names that people use for them."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from ..errors import InputError, listing
from .model import Network


@lru_cache(maxsize=1 << 16)
def plain_id(sbml_id: str) -> str:
    """An SBML id as cobrapy shows it: no prefix, and escaped characters restored."""
    return re.sub(r"__(\d{2,3})__", lambda m: chr(int(m[1])), re.sub(r"^[RMG]_", "", sbml_id))


class Names:
    """The ids of one kind of thing, then their looser spellings, then their annotations."""

    def __init__(
        self, kind: str, ids: Sequence[str], labels: Sequence[str], aliases: Iterable[Iterable[str]]
    ) -> None:
        self.kind, self.ids, self.labels = kind, ids, labels
        self._aliases = aliases
        self._found: dict[str, list[int]] = {}
        self._missing: dict[str, str] = {}
        self._exact = {plain_id(name): k for k, name in enumerate(ids)}
        self._exact |= {name: k for names in (ids, labels) for k, name in enumerate(names)}

    @classmethod
    def of_species(cls, network: Network) -> "Names":
        ids = [s.id for s in network.species]
        aliases = ((*s.identifiers, s.name) for s in network.species)
        return cls("species", ids, [network.label(name) for name in ids], aliases)

    @classmethod
    def of_reactions(cls, network: Network) -> "Names":
        ids = [r.id for r in network.reactions]
        aliases = ((*r.identifiers, r.name) for r in network.reactions)
        return cls("reaction", ids, [network.label(name) for name in ids], aliases)

    @classmethod
    def of_genes(cls, network: Network) -> "Names":
        ids = list(network.genes)
        aliases = (gene.names for gene in network.genes.values())
        return cls("gene", ids, [network.label(name) for name in ids], aliases)

    @cached_property
    def _loose(self) -> list[dict[str, set[int]]]:
        spellings: dict[str, set[int]] = {}
        for name, k in self._exact.items():
            spellings.setdefault(name.casefold(), set()).add(k)
        annotations: dict[str, set[int]] = {}
        for k, aliases in enumerate(self._aliases):
            for alias in filter(None, aliases):
                for key in (alias, alias.partition(":")[2]):
                    if key and not key.isdigit():
                        annotations.setdefault(key.casefold(), set()).add(k)
        return [spellings, annotations]

    def find(self, name: str) -> list[int]:
        """Everything that the name fits best: none, one or, if it is ambiguous, several."""
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> list[int]:
        for spelling in (name, plain_id(name)):
            if spelling in self._exact:
                return [self._exact[spelling]]
        # `atp[c]` is `atp_c`, and an address at identifiers.org is the identifier at its end.
        folded = name.casefold()
        loose = re.sub(r" ?[\[(](\w{1,3})[\])]$", r"_\1", re.sub("^[rmg]_", "", folded))
        loose = re.sub(r"^.*identifiers\.org/([^/:]+)[/:]", r"\1:", loose).removeprefix("kegg:")
        for table in self._loose:
            if found := table.get(folded) or table.get(loose):
                return sorted(found)
        return []

    @cached_property
    def _candidates(self) -> tuple[list[str], list[str]]:
        ids = [plain_id(label) for label in self.labels]
        return ids, [name.casefold() for name in ids]

    def nearest(self, name: str) -> str:
        """The most similar id."""
        from rapidfuzz import fuzz, process

        ids, folded = self._candidates
        best = process.extractOne(plain_id(name).casefold(), folded, scorer=fuzz.ratio)
        return ids[best[2]] if best else ""

    def missing(self, name: str) -> str:
        if name not in self._missing:
            nearest = self.nearest(name)
            hint = f" (nearest: {nearest})" if nearest else ""
            self._missing[name] = f"the model has no {self.kind} {name}{hint}"
        return self._missing[name]

    def ambiguous(self, name: str, found: Iterable[int]) -> str:
        return f"{name} is ambiguous: it fits {listing(self.labels[k] for k in found)}"

    def require(self, name: str, origin: str) -> int:
        found = self.find(name)
        if len(found) != 1:
            cause = self.ambiguous(name, found) if found else self.missing(name)
            raise InputError(f"{origin}: {cause}")
        return found[0]
