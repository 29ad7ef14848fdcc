"""Small aids for libSBML, which reports failure by return value and searches lists linearly."""

import re
from collections.abc import Callable, Iterator

import libsbml

from ..errors import JobError

# The parameters in which COBRA files from before fbc keep their bounds.
COBRA_PARAMETERS = (
    "LOWER_BOUND",
    "UPPER_BOUND",
    "OBJECTIVE_COEFFICIENT",
    "FLUX_VALUE",
    "REDUCED_COST",
)


def kind_of(node: libsbml.ASTNode) -> int:
    """Once Tellurium is imported, nodes come wrapped by libSEDML, whose `getType` is no number."""
    return libsbml.ASTNode.getType(node)


def check(element: libsbml.SBase, *codes: int) -> None:
    """`codes` are what libSBML returned when asked to change the element."""
    if code := next(filter(None, codes), None):
        cause = libsbml.OperationReturnValue_toString(code) or f"code {code}"
        name = f"{element.getElementName()} {element.getId()}".strip()
        raise JobError(f"libSBML cannot change the {name}: {cause}")


def items(elements: libsbml.ListOf) -> list[libsbml.SBase]:
    """Several times faster than the list's own iterator."""
    return list(map(elements.get, range(elements.size())))


def remove(elements: libsbml.ListOf, unwanted: Callable[[libsbml.SBase], bool]) -> set[str]:
    """Returns the ids of what was removed, and its metaids after a `#`."""
    names = set()
    for k in reversed(range(elements.size())):
        if unwanted(element := elements.get(k)):
            names |= {element.getId(), f"#{element.getMetaId()}"}
            elements.remove(k)
    return names - {"", "#"}


def nodes_in(node: libsbml.ASTNode | None) -> Iterator[libsbml.ASTNode]:
    pending = [] if node is None else [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(map(node.getChild, range(node.getNumChildren())))


def symbols_in(node: libsbml.ASTNode | None) -> Iterator[str]:
    """Every id that a formula refers to."""
    return (n.getName() for n in nodes_in(node) if kind_of(n) == libsbml.AST_NAME)


def words_in(node: libsbml.ASTNode | None) -> set[str]:
    """The ids of a formula, among its other words; far quicker than walking its nodes."""
    return set(re.findall(r"\w+", libsbml.formulaToL3String(node) or ""))


def local_parameters(law: libsbml.KineticLaw) -> libsbml.ListOf:
    return law.getListOfLocalParameters() if law.getLevel() > 2 else law.getListOfParameters()


def create_local(law: libsbml.KineticLaw) -> libsbml.Parameter:
    return law.createLocalParameter() if law.getLevel() > 2 else law.createParameter()


def formula_holders(model: libsbml.Model) -> list[libsbml.SBase]:
    """Everything outside reactions whose formula may read a species or a parameter."""
    lists = model.getListOfRules, model.getListOfInitialAssignments, model.getListOfConstraints
    return [element for elements in lists for element in items(elements())]


def holds_bounds(law: libsbml.KineticLaw | None) -> bool:
    return law is not None and any(law.getParameter(name) for name in COBRA_PARAMETERS)


def has_own_law(reaction: libsbml.Reaction) -> bool:
    """Whether the kineticLaw is a rate law, and not a holder of flux bounds."""
    law = reaction.getKineticLaw()
    if law is None or not law.isSetMath():
        return False
    if law.getMath().isNumber():
        return not holds_bounds(law)
    return not (law.getMath().isName() and law.getMath().getName() in COBRA_PARAMETERS)
