"""Predictions: their speed, their coverage, and a condition that was left out."""

import time

import cobra
import libsbml
import numpy as np
import pandas as pd
import roadrunner

import sbmlparam
from sbmlparam.analysis.changes import resolve
from sbmlparam.analysis.prediction import Prediction
from sbmlparam.inputs import read_inputs
from sbmlparam.network.sources import open_model
from sbmlparam.output.prune import pruned
from sbmlparam.pipeline import Options, estimate
from sbmlparam.settings import Settings
from tests.support import ecoli_data

from .measure import Result


def bench_knockouts(folder, count=1000, sample=100):
    fit = sbmlparam.fit(
        "textbook",
        ecoli_data(),
        folder / "core.xml",
        only_condition="glucose",
        method="ensemble",
        draws=count,
    )
    sbmlparam.predict(fit, scale={"G6PDH2r": 0.9}, draws=5)
    start = time.perf_counter()
    table = sbmlparam.predict(fit, scale={"G6PDH2r": 0}, draws=count, workers=1)
    own, failed = time.perf_counter() - start, table.no_steady_state.iloc[0]
    model = fit.kinetic_model()
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    keep = {fit.laws.network.reactions[j].id for j in fit.problem.conditions[0].part.reactions}
    theirs, lost = 0.0, 0
    for z in fit.posterior.draws[:sample]:
        fit.move(model, z, 0)
        runner = roadrunner.RoadRunner(
            libsbml.writeSBMLToString(pruned(model.document, model.record, keep))
        )
        runner.conservedMoietyAnalysis = True
        runner["E_G6PDH2r"] = 0
        # Only the solve is timed, not the loading.
        start = time.perf_counter()
        try:
            runner.steadyState()
            lost += not (runner.model.getFloatingSpeciesConcentrations() >= 0).all()
        except RuntimeError:
            lost += 1
        theirs += (time.perf_counter() - start) * count / sample
    detail = (
        f"{own:.1f} s, {failed:.0%} without a stable state; libRoadRunner {theirs:.1f} s "
        f"(from {sample} draws), {lost / sample:.0%} failed or negative"
    )
    target = 1 if failed < lost / sample else 10
    yield Result("libRoadRunner's steadyState over ours", theirs / own, target, detail=detail)


def measured(fit, z, rng):
    """Noisy data on a third of the states and constants of a known model."""
    labels = fit.posterior.labels[: len(z)].assign(value=z)
    running = set(labels.reaction[(labels.quantity == "flux") & (labels.value != 0)])
    network = fit.laws.network
    dynamic = [network.species[i] for i in fit.problem.conditions[0].part.species]
    enzymes = {r.id for r in network.reactions if r.role == "enzyme"} & running
    usable = labels.quantity.isin(["km", "kcat", "enzyme"]) & labels.reaction.isin(enzymes)
    usable |= (labels.quantity == "flux") & labels.reaction.isin(running)
    usable |= (labels.quantity == "concentration") & labels.species.isin(
        [s.id for s in dynamic if not s.solvent]
    )
    rows = labels[usable & (rng.random(len(labels)) < 1 / 3)]
    noise, flux = rng.standard_normal(len(rows)), (rows.quantity == "flux").to_numpy()
    gsd = np.where(rows.condition == "", 2.0, 1.3)
    return rows[["quantity", "reaction", "species", "condition"]].assign(
        value=np.where(flux, rows.value * (1 + 0.05 * noise), np.exp(rows.value) * gsd**noise),
        sd=np.where(flux, 0.05 * rows.value.abs(), np.nan),
        gsd=np.where(flux, np.nan, gsd),
        unit=rows.unit,
    )


def bench_coverage(folder, truths=12):
    known = sbmlparam.convert("textbook", folder / "known.xml")
    rng, covered = np.random.default_rng(0), []
    for z in known.valid_draws(truths, seed=1):
        fit = sbmlparam.fit(
            "textbook", measured(known, z, rng), folder / "fit.xml", method="ensemble"
        )
        for enzyme in ("PGI", "PFK", "CS", "CYTBD"):
            changes = resolve(known.laws, {enzyme: 0.8})
            prediction = Prediction(known.laws, changes, z, "default", 298.15)
            if (after := prediction.settled(z)) is None:
                continue
            read = np.concatenate(
                [prediction.condition.species(known.laws), prediction.condition.fluxes(known.laws)]
            )
            labels = known.posterior.labels.iloc[read]
            true = np.where(labels.log, np.exp(after[read].clip(max=100)), after[read])
            table = sbmlparam.predict(fit, scale={enzyme: 0.8}).set_index("id").loc[labels.id]
            covered.append(np.mean((table.lower <= true) & (true <= table.upper)))
    detail = f"{len(covered)} predictions from {truths} simulated data sets"
    yield Result("textbook, truth within the 95% intervals", np.mean(covered), 0.9, 0.99, detail)


def signed_sum(text, flux):
    words = ["+", *text.split()]
    return sum(
        flux[name] * (1 if sign == "+" else -1) for sign, name in zip(words[::2], words[1::2])
    )


def bench_left_out(folder):
    media, fluxes, metabolites, proteins = map(pd.read_csv, ecoli_data()[:4])
    model, errors = cobra.io.load_model("iJO1366"), {}
    for name in media.condition.unique():
        others = [
            table[table.condition != name] for table in (media, fluxes, metabolites, proteins)
        ]
        own = fluxes[(fluxes.condition == name) & (fluxes.quantity == "flux")]
        exchange = own.reaction.str.startswith("EX_")
        uptake, inner = own[exchange & (own.value < 0)], own[~exchange]
        new = pd.concat(
            [media[media.condition == name], uptake, proteins[proteins.condition == name]]
        )
        # The joint fit that `predict --data` makes, without first saving that of the other five.
        inputs = read_inputs(open_model("iJO1366"), [*others, *ecoli_data("kcat", "km"), new])
        table = estimate(inputs, Options(), None)[0].estimates
        table = table[(table.quantity == "flux") & (table.condition == name)]
        predicted = dict(zip(table.reaction.str[2:], table.value / Settings().flux_unit))
        with model:
            for row in media[media.condition == name].itertuples():
                model.reactions.get_by_id(row.reaction).lower_bound = row.value
            for row in uptake.itertuples():
                model.reactions.get_by_id(row.reaction).bounds = row.value, row.value
            parsimonious = cobra.flux_analysis.pfba(model).fluxes
        errors[name] = [
            np.sqrt(
                np.mean([(signed_sum(r.reaction, flux) - r.value) ** 2 for r in inner.itertuples()])
            )
            for flux in (predicted, parsimonious)
        ]
        yield Result(
            f"{name}, RMSE in mmol/gDW/h", errors[name][0], detail=f"pFBA {errors[name][1]:.2f}"
        )
    own, theirs = np.mean(list(errors.values()), axis=0)
    yield Result(
        "mean RMSE over pFBA's", own / theirs, at_most=1, detail=f"{own:.2f} and {theirs:.2f}"
    )
