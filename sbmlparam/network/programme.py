"""A linear programme that is solved again and again with small changes."""

import highspy
import numpy as np
from scipy import sparse

from ..arrays import Floats, Sparse, floats


class Programme:
    """Minimise cost·x with row_lower ≤ matrix·x ≤ row_upper and lower ≤ x ≤ upper."""

    def __init__(
        self, matrix: Sparse, row_lower: Floats, row_upper: Floats, lower: Floats, upper: Floats
    ) -> None:
        matrix = sparse.csc_array(matrix)
        problem = highspy.HighsLp()
        problem.num_row_, problem.num_col_ = matrix.shape
        problem.col_cost_ = np.zeros(matrix.shape[1])
        problem.col_lower_, problem.col_upper_ = lower, upper
        problem.row_lower_, problem.row_upper_ = row_lower, row_upper
        problem.a_matrix_.start_ = matrix.indptr
        problem.a_matrix_.index_ = matrix.indices
        problem.a_matrix_.value_ = matrix.data
        self._highs = highspy.Highs()
        self._highs.silent()
        # Cofactors are made at 1e-8 of the main fluxes, below the default tolerances.
        for option in ("primal_feasibility_tolerance", "dual_feasibility_tolerance"):
            self._highs.setOptionValue(option, 1e-9)
        self._highs.setOptionValue("threads", 1)
        self._highs.passModel(problem)
        self._columns = np.arange(matrix.shape[1], dtype=np.int32)

    def minimise(self, cost: Floats) -> Floats | None:
        """The solution, or None when the programme is infeasible or unbounded."""
        self._highs.changeColsCost(len(cost), self._columns, cost)
        self._highs.run()
        if self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            # A warm start can stall where a cold one succeeds.
            self._highs.clearSolver()
            self._highs.run()
        if self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        return floats(self._highs.getSolution().col_value)

    def stay_optimal(self) -> None:
        """From now on, allow only solutions as good as the last, given rows that are equations.

        A row that bounds the cost would need some slack, which later stages spend on tiny fluxes.
        """
        solution = self._highs.getSolution()
        priced = np.abs(floats(solution.col_dual)) > 1e-8
        value = floats(solution.col_value)[priced]
        self._highs.changeColsBounds(len(value), self._columns[priced], value, value)

    def limit(self, cost: Floats, most: float) -> None:
        """From now on, keep cost·x at or below `most`."""
        used = np.flatnonzero(cost)
        self._highs.addRow(-np.inf, most, len(used), self._columns[used], cost[used])
