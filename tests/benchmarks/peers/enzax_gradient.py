"""Run in enzax's environment: seconds per compiled gradient on methionine's experiments.

Reads the parameters of each experiment as JSON. As inside NUTS, each evaluation lies a small
step from the last, and starts from its steady states.
"""

import json
import sys
import time
from dataclasses import replace

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)

from enzax.examples import methionine  # noqa: E402
from enzax.kinetic_model import KineticModel  # noqa: E402
from enzax.parameters import pack_parameters  # noqa: E402
from enzax.statistical_modelling import get_measurables_single_experiment  # noqa: E402

STEPS = 300
with open(sys.argv[1]) as file:
    experiments = json.load(file)
# In Maud's model, this effector activates.
reactions = dict(methionine.model.reactions)
reactions["CBS1"] = replace(
    reactions["CBS1"], allosteric_inhibitors=[], allosteric_activators=["amet"]
)
model = KineticModel(balanced_species=methionine.balanced_species, reactions=reactions)
packed = [pack_parameters(model.parameter_labelling, e["parameters"]) for e in experiments]
centre = jax.tree.map(lambda *leaves: jnp.stack(leaves), *packed)
start = jnp.array([[e["state"][name] for name in methionine.balanced_species] for e in experiments])


def misfit(parameters, guess):
    solve = jax.vmap(lambda p, g: get_measurables_single_experiment(model, p, g))
    steady, _, _, flux = solve(parameters, guess)
    return jnp.sum(jnp.log(steady / start) ** 2) + jnp.sum(flux**2), steady


def step(guess, phase):
    moved = {
        name: leaf + 0.02 * jnp.sin(phase + jnp.arange(leaf.size).reshape(leaf.shape))
        if name.startswith("log_")
        else leaf
        for name, leaf in centre.items()
    }
    (value, steady), gradient = jax.value_and_grad(misfit, has_aux=True)(moved, guess)
    return steady, value + sum(leaf.sum() for leaf in jax.tree.leaves(gradient))


trajectory = jax.jit(lambda: jax.lax.scan(step, start, 0.17 * jnp.arange(STEPS))[1])
assert jnp.isfinite(trajectory()).all()
times = []
for _ in range(3):
    before = time.process_time()
    trajectory().block_until_ready()
    times.append(time.process_time() - before)
print(min(times) / STEPS)
