"""Several constants of one reaction that were measured together, with correlated errors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Joint:
    """A normal distribution of logarithms. A km is of the "substrate" or of the "product"."""

    reaction: str
    quantities: list[tuple[str, str]]
    mean: list[float]
    covariance: list[list[float]]
    file: str

    def __post_init__(self) -> None:
        # Plain lists, since the annotation holds this as JSON.
        object.__setattr__(self, "mean", [float(x) for x in self.mean])
        object.__setattr__(self, "covariance", [[float(x) for x in r] for r in self.covariance])
