"""Every command, as a process and as a function, on two models that nothing was tuned to."""

import contextlib
import time
from importlib.resources import files

import sbmlparam
from tests.support import THREONINE, ecoli_data, shared

from .measure import Result, cobrapy_baseline, ours


def jobs(model, constants, states, enzyme, **reading):
    """Each as the function, its model and its options. Later ones read `fit.xml`."""
    less = {"scale": {enzyme: 0.8}}
    return [
        ("check", model, reading | states),
        ("balance", model, reading | {"data": constants, "output": "out.csv"}),
        ("convert", model, reading | {"output": "convert.xml"}),
        ("fit", model, reading | states | {"output": "fit.xml"}),
        ("steady_state", "fit.xml", {"output": "out.csv"}),
        ("simulate", "fit.xml", less | {"output": "out.csv"}),
        ("control", "fit.xml", {"draws": 0, "output": "out.csv"}),
        ("control", "fit.xml", {"output": "out.csv"}),
        ("predict", "fit.xml", less | {"method": "analytic", "output": "out.csv"}),
        ("predict", "fit.xml", less | {"output": "out.csv"}),
        ("sample", "fit.xml", {"n": 10, "output": "draws"}),
        ("report", "fit.xml", {"output": "out.html"}),
        ("export", "fit.xml", {"output": "out.omex"}),
    ]


def words(options):
    for name, value in options.items():
        values = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        for one in values if isinstance(values, list) else [values]:
            yield "-n" if name == "n" else f"--{name.replace('_', '-')}"
            yield from () if one is True else (one,)


def timed(folder, wanted, baseline):
    for name, model, options in wanted:
        command = name.replace("_", "-")
        usage = ours(command, model, *words(options), cwd=folder)
        with contextlib.chdir(folder):
            start = time.perf_counter()
            getattr(sbmlparam, name)(model, **options)
            seconds = time.perf_counter() - start
        variant = [f"--{key} {options[key]}" for key in ("draws", "method") if key in options]
        yield Result(
            " ".join([command, *variant, "over cobrapy"]),
            usage.wall / baseline.wall,
            detail=f"{usage.wall:.1f} s; in Python {seconds:.1f} s",
        )


def bench_small(folder):
    data = [shared("sbtab/teusink_data.tsv")]
    yeast = jobs(shared("sbtab/teusink.xml"), data, {"data": data}, "vPGI", replace_laws=True)
    pathway = {"data": [THREONINE / "data.csv"], "output": "figures"}
    others = [
        ("figures", THREONINE / "threonine.xml", pathway),
        ("mechanism", shared("mechanism/alanine_racemase.csv"), {"output": "enzyme.xml"}),
    ]
    yield from timed(folder, yeast + others, cobrapy_baseline("textbook"))


def bench_large(folder):
    model = files("cobra") / "data" / "salmonella.xml.gz"
    data = ecoli_data("media", "fluxes", "metabolites", "kcat")
    wanted = jobs(model, data[3:], {"data": data, "only_condition": "glucose"}, "PGI")
    yield from timed(folder, wanted, cobrapy_baseline("salmonella"))
