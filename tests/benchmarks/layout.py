"""How the layout of the written SBML affects simulators, and large files in them."""

import json
import math
import sys
import time
from unittest import mock

import libsbml

import sbmlparam
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.output import sbml
from tests.support import shared

from .measure import Result, process

# Each prints its seconds to load and to simulate, and how far any concentration drifted.
PROGRAMS = {
    "libRoadRunner": """
import roadrunner
start = time.process_time()
model = roadrunner.RoadRunner(sys.argv[1])
loaded = time.process_time()
table = numpy.array(model.simulate(0, 600, 3))[:, 1:]
""",
    "COPASI": """
import basico
start = time.process_time()
basico.load_model(sys.argv[1])
loaded = time.process_time()
table = basico.run_time_course(duration=600, intervals=2).to_numpy()
assert len(table) == 3
""",
}
SCRIPT = """import json, numpy, sys, time
{}
drift = numpy.abs(table[-1] - table[0]) / (table[0] + 1e-9)
print(json.dumps([loaded - start, time.process_time() - loaded, drift.max()]))
"""


def simulated(program, path):
    output = process(sys.executable, "-c", SCRIPT.format(PROGRAMS[program]), path).stdout
    return json.loads(output.splitlines()[-1])


def stays(title, path):
    for program in PROGRAMS:
        load, run, drift = simulated(program, path)
        detail = f"loads in {load:.1f} s, simulates 600 s in {run:.1f} s"
        yield Result(f"{title} in {program}, largest drift", drift, at_most=1e-3, detail=detail)


def layouts(title, model, folder, at_least=None):
    fit, paths = sbmlparam.convert(model, folder / "fit.xml"), {}
    for layout, limit in (("global", math.inf), ("local", 0)):
        paths[layout] = folder / f"{layout}.xml"
        with mock.patch.object(sbml, "ALL_GLOBAL", limit):
            libsbml.writeSBMLToFile(fit.kinetic_model().document, str(paths[layout]))
    for program in PROGRAMS:
        seconds = {layout: simulated(program, path)[0] for layout, path in paths.items()}
        yield Result(
            f"{title} in {program}, load time with global over local constants",
            seconds["global"] / seconds["local"],
            at_least=at_least,
            detail=f"{seconds['global']:.1f} s and {seconds['local']:.1f} s",
        )


def bench_small_layouts(folder):
    yield from layouts("textbook", "textbook", folder)
    yield from layouts("iCH360", shared("models/iCH360.xml.gz"), folder)


def bench_large_layouts(folder):
    yield from layouts("iJO1366", "iJO1366", folder, at_least=1)


def bench_whole(folder):
    yield from stays("whole iJO1366", sbmlparam.convert("iJO1366", folder / "fit.xml").path)


def pruned(name, folder):
    model = name if name == "iJO1366" else shared(f"models/{name}.xml.gz")
    yield from stays(f"pruned {name}", sbmlparam.convert(model, folder / "p.xml", prune=True).path)


def bench_pruned_ich360(folder):
    yield from pruned("iCH360", folder)


def bench_pruned_genome_scale(folder):
    for name in ("iJO1366", "iML1515", "Recon3D"):
        yield from pruned(name, folder)


def read_and_write(model):
    """CPU seconds without any fit, the same for libSBML alone, and the number of reactions."""
    start = time.process_time()
    inputs = read_inputs(open_model(model), changes={"equilibrator": False})
    reading = time.process_time() - start
    laws, record = inputs.laws, inputs.record()
    start = time.process_time()
    written = sbml.KineticModel(inputs.source.document, laws, record)
    text = libsbml.writeSBMLToString(written.document)
    middle = time.process_time()
    libsbml.writeSBMLToString(libsbml.readSBMLFromString(text))
    return reading + middle - start, time.process_time() - middle, len(inputs.network.reactions)


def bench_reading_and_writing(folder):
    ours, bare, count = read_and_write("iJO1366")
    detail = f"{ours:.1f} s and {bare:.1f} s"
    yield Result("iJO1366, over libSBML reading and writing the result", ours / bare, detail=detail)
    large, _, more = read_and_write(shared("models/Recon3D.xml.gz"))
    ratio = large / more / (ours / count)
    yield Result("time per reaction, Recon3D over iJO1366", ratio, None, 1.5, f"{large:.1f} s")
