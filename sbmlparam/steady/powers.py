"""Fractional powers that an integrator can follow down to zero."""

import libsbml

from ..network.calls import kind_of

# A concentration at this share of its KM is far less than one molecule in a cell.
_TRACE_RATIO = 1e-9
# Other bases have units that we do not know.
_TRACE = 1e-100
_POWERS = (libsbml.AST_POWER, libsbml.AST_FUNCTION_POWER)


def soften_powers(model: libsbml.Model) -> None:
    """Make y^n linear in y below a trace, and leave it as it is above.

    As written, its slope is infinite at zero, and it has no value where a step overshoots.
    """
    for reaction in model.getListOfReactions():
        law = reaction.getKineticLaw()
        if "^" in libsbml.formulaToL3String(law.getMath()):
            law.setMath(_softened(law.getMath().deepCopy(), law))


def _softened(root: libsbml.ASTNode, law: libsbml.KineticLaw) -> libsbml.ASTNode:
    holder = libsbml.ASTNode(libsbml.AST_PLUS)
    holder.addChild(root)
    pending = [holder]
    while pending:
        parent = pending.pop()
        for k in range(parent.getNumChildren()):
            node = parent.getChild(k)
            if kind_of(node) not in _POWERS:
                pending.append(node)
                continue
            base, n = node.getChild(0), _value(node.getChild(1), law)
            if n > 0 and n % 1 and kind_of(base) != libsbml.AST_PLUS:
                trace = _TRACE_RATIO if kind_of(base) == libsbml.AST_DIVIDE else _TRACE
                soft = libsbml.parseL3Formula(f"y * (y * y + {trace**2:g})^({(n - 1) / 2!r})")
                soft.replaceArgument("y", base)
                parent.replaceChild(k, soft)
    return holder.getChild(0).deepCopy()


def _value(node: libsbml.ASTNode, law: libsbml.KineticLaw) -> float:
    """A number or a local parameter, which no change can reach; else 1."""
    if node.isNumber():
        return node.getValue()
    local = law.getParameter(node.getName()) if node.isName() else None
    return 1.0 if local is None else local.getValue()
