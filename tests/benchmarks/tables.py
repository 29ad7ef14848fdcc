"""Step 1 against pbalancing, and how reading scales with the size of a table."""

import json
import logging
import time
import timeit
import tracemalloc

import numpy as np
import pandas as pd

import sbmlparam
from sbmlparam.api.arguments import job
from sbmlparam.data.match import observe
from sbmlparam.data.table import read_file, read_table
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from tests.support import shared

from .measure import Result, best_time, peer, process

KEY = ["quantity", "reaction", "species"]
PEER = """
import json, sys, time
from pbalancing.parameter_balancing_core import parameter_balancing_wrapper
times = []
for _ in range(5):
    start = time.perf_counter()
    result = parameter_balancing_wrapper(*sys.argv[1:4])
    times.append(time.perf_counter() - start)
open(sys.argv[4], "w").write(result[1].to_str())
print(json.dumps(min(times)))
"""


def files(name):
    return [shared(f"sbtab/{file}") for file in (f"{name}.xml", f"{name}_data.tsv", "pb_prior.tsv")]


def pbalancing(model, data, prior, folder):
    """Its time in seconds, and its result."""
    python, result = peer("pbalancing") / "bin" / "python", folder / "theirs.tsv"
    usage = process(python, "-c", PEER, model, data, prior, result, cwd=folder)
    return json.loads(usage.stdout.splitlines()[-1]), read_table(result).drop_duplicates(KEY)


def balance(model, *data, **options):
    logging.disable(logging.WARNING)
    try:
        return sbmlparam.balance(model, data, replace_laws=True, **options)
    finally:
        logging.disable(logging.NOTSET)


def without_energies(path):
    """The usable rows on constants other than formation energies."""
    rows = read_table(path).query("quantity != 'dgf' and value > 0 and reaction != ''")
    rows["species"] = rows.species.where(rows.quantity.isin(["km", "ki", "ka"]), "")
    return rows.query("quantity != 'enzyme' and not (quantity in ['km', 'ki'] and species == '')")


def as_pbalancing_reads(path):
    """No energies, one arithmetic mean per constant, and an sd of half that mean."""
    means = without_energies(path).groupby(KEY, as_index=False).value.mean()
    return means.assign(value=means.value / np.sqrt(1.25), gsd=np.exp(np.sqrt(np.log(1.25))))


def factors(ours, theirs):
    """pbalancing prints four decimals, which say little about small constants."""
    both = ours.merge(theirs, on=KEY).query("quantity != 'dgf' and value_y > 0.01")
    return np.exp(np.abs(np.log(both.value_x / both.value_y)))


def bench_step_one(folder):
    for name in ("ecoli_noor_2016", "jiang"):
        model, data, prior = files(name)
        theirs = pbalancing(model, data, prior, folder)[0]
        ours = best_time(lambda paths=(model, data, prior): balance(*paths), 20)
        detail = f"{ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms"
        yield Result(f"{name}, times faster than pbalancing", theirs / ours, 10, detail=detail)


def bench_agreement(folder):
    for name in ("pfk", "teusink", "ecoli_noor_2016", "jiang"):
        model, data, prior = files(name)
        theirs = pbalancing(model, data, prior, folder)[1]
        for label, table, most in (
            ("as it is", data, None),
            ("without its energies", without_energies(data), None),
            ("as pbalancing reads it", as_pbalancing_reads(data), 1.01),
        ):
            apart = factors(balance(model, table, prior), theirs)
            detail = f"90%: {apart.quantile(0.9):.3f}, largest: {apart.max():.3f}, n={len(apart)}"
            yield Result(f"{name} {label}, median factor", apart.median(), None, most, detail)


def bench_table_size(folder):
    small, large = shared("ecoli/proteins.csv"), folder / "large.csv"
    table = pd.read_csv(small)
    copies = (table.assign(condition=table.condition + str(k)) for k in range(10))
    pd.concat(copies).to_csv(large, index=False)
    inputs = read_inputs(open_model("textbook"))
    times, peaks = [], []
    for path in (small, large):

        @job
        def match(path=path):
            observe([read_file(path)], inputs.network, inputs.settings)

        times.append(min(timeit.repeat(match, "import gc; gc.enable()", time.process_time, 3, 1)))
        tracemalloc.start()
        match()
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    for what, (one, ten), unit in (("time", times, "CPU s"), ("memory", peaks, "MB")):
        detail = f"{one:.3g} and {ten:.3g} {unit}"
        yield Result(f"ten times the rows, times the {what}", ten / one, None, 12, detail)
