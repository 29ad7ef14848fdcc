"""Rate laws: their parameters, the compiled kernel and their formulas."""

from ..caches import prepare

# Every compiled function depends on this package, so this comes before them all.
prepare()
