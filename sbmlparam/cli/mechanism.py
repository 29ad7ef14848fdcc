"""mechanism."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .app import Seed, app, working


def _listed(texts: list[str] | None) -> list[str] | None:
    """Repeated or comma-separated names; `none` is the empty list."""
    names = [name.strip() for text in texts or () for name in text.split(",")]
    return [name for name in names if name != "none"] if names else None


@app.command(epilog="Example: sbmlparam mechanism racemase.csv -o racemase.xml")
def mechanism(
    data: Annotated[
        list[Path], typer.Argument(help="Tables of kcat, km, isotope effects and the like.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The SBML to write [<data>.mechanism.xml]."),
    ] = None,
    steps: Annotated[int, typer.Option(help="Steps from E + S to E + P.")] = 4,
    isotope: Annotated[
        list[str] | None,
        typer.Option(help="Isotope-sensitive rate constants, or none [k2,k3r for four steps]."),
    ] = None,
    diffusion: Annotated[
        list[str] | None,
        typer.Option(help="Numbers of the diffusion-limited steps, or none [the first and last]."),
    ] = None,
    intermediate: Annotated[
        str | None,
        typer.Option(help="The complex of partition_ratio and intermediate_fraction [middle]."),
    ] = None,
    priors: Annotated[str, typer.Option(help="paper (Barr 2021) or lognormal.")] = "paper",
    settings: Annotated[
        Path | None, typer.Option(help="A TOML file that adjusts the priors and temperature.")
    ] = None,
    draws: Annotated[int | None, typer.Option(help="Draws for each of four chains.")] = None,
    seed: Seed = 0,
) -> None:
    """Estimate an enzyme's microscopic rate constants from steady-state data."""
    with working():
        from ..api.mechanism import mechanism as estimate

        numbers = _listed(diffusion)
        if numbers and not all(number.isdecimal() for number in numbers):
            raise InputError(f"--diffusion takes step numbers, as in 1,4, not {','.join(numbers)}")
        result = estimate(
            data,
            output,
            steps=steps,
            isotope=_listed(isotope),
            diffusion=None if numbers is None else [int(number) for number in numbers],
            intermediate=intermediate,
            priors=priors,
            settings=settings,
            draws=draws,
            seed=seed,
        )
    typer.echo(f"{result.summary}\nWrote {result.path}, with its sidecar, estimates and report.")
