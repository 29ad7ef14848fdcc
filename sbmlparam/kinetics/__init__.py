"""Rate laws: their parameters, the compiled kernel and their formulas."""
