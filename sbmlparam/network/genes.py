"""Gene rules: which proteins make a reaction's enzyme."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeAlias

from .limits import NESTING

# A gene id, or ("and" | "or", its operands).
Rule: TypeAlias = str | tuple[str, tuple["Rule", ...]]


def genes_of(rule: Rule | None) -> Iterator[str]:
    if isinstance(rule, str):
        yield rule
    elif rule is not None:
        for operand in rule[1]:
            yield from genes_of(operand)


def enzyme_level(rule: Rule, protein: Callable[[str], float | None]) -> float | None:
    """Isoenzymes add up, and the scarcest subunit limits a complex; None is not measured."""
    if isinstance(rule, str):
        return protein(rule)
    known = [level for part in rule[1] if (level := enzyme_level(part, protein)) is not None]
    if not known:
        return None
    return min(known) if rule[0] == "and" else sum(known)


def parse_rule(text: str) -> Rule | None:
    """A rule as the notes of old COBRA files spell it: `(a and b) or c`."""
    tokens = re.findall(r"[()]|[^\s()]+", text)
    # Each level takes three frames of Python's stack.
    if max(accumulate((t == "(") - (t == ")") for t in tokens), default=0) > NESTING:
        raise ValueError(f"its gene rule is nested deeper than the limit of {NESTING}")
    tokens.reverse()

    def operand() -> Rule:
        token = tokens.pop() if tokens else ""
        if token != "(":
            return token
        inner = series("or")
        del tokens[-1:]
        return inner

    def series(operator: str) -> Rule:
        parts = []
        while True:
            parts.append(series("and") if operator == "or" else operand())
            if not tokens or tokens[-1].lower() != operator:
                return parts[0] if len(parts) == 1 else (operator, tuple(parts))
            tokens.pop()

    return series("or") if tokens else None
