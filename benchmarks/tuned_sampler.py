"""sample_posterior against emcee and NumPyro, in smallest bulk ESS per second. Needs the
`benchmark` extra. Warm-up is counted for all three; NumPyro's compilation is not.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from arviz_stats.base import array_stats
from sklearn.datasets import load_breast_cancer

import helpers
from coursekit import read_points, sample_posterior
from coursekit._places import TRAINING_POINTS
from coursekit.scaling import choose_units
from helpers import Array

Sampler = Callable[[int], Array]  # from a seed to (chains, draws, weights)


def ours(x: Array, y: Array) -> Sampler:
    return lambda seed: sample_posterior(x, y, seed=seed).samples


def with_emcee(x: Array, y: Array) -> Sampler:
    import emcee

    E, size = helpers.energy_function(x, y), x.shape[1] + 1

    def sample(seed: int) -> Array:
        np.random.seed(seed)
        start = helpers.find_optimum(x, y) + 0.1 * np.random.normal(size=(256, size))
        moves = emcee.moves.DEMove()
        sampler = emcee.EnsembleSampler(256, size, lambda w: -E(w), vectorize=True, moves=moves)
        sampler.run_mcmc(start, 2200)
        return sampler.get_chain(discard=200).swapaxes(0, 1)

    return sample


def with_numpyro(x: Array, y: Array, warm_up: int, s: float = 1.0) -> Sampler:
    import numpyro

    numpyro.set_host_device_count(2)
    import jax
    from jax import numpy as jnp

    def energy(w: Array) -> object:
        a = jnp.dot(x, w[:-1]) + w[-1]
        return jnp.sum(jnp.logaddexp(0, a) - y * a) + jnp.dot(w, w) / (2 * s**2)

    def one_chain(key: object) -> object:
        kernel = numpyro.infer.NUTS(potential_fn=energy, dense_mass=True)
        mcmc = numpyro.infer.MCMC(
            kernel, num_warmup=warm_up, num_samples=20_000, progress_bar=False
        )
        mcmc.run(key, init_params=jnp.ones(x.shape[1] + 1))
        return mcmc.get_samples()

    both_cores = jax.pmap(one_chain)  # MCMC.run alone would compile again on every call

    def sample(seed: int) -> Array:
        return np.asarray(both_cores(jax.random.split(jax.random.PRNGKey(seed), 2)))

    sample(0)
    return sample


def ess_per_second(sampler: Sampler, seed: int) -> float:
    began = time.perf_counter()
    draws = sampler(seed)
    seconds = time.perf_counter() - began
    return array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk").min() / seconds


def compare(title: str, samplers: dict[str, Sampler]) -> None:
    """Medians of seven rounds, in each of which every sampler runs once. Ours comes first."""
    rounds = [[ess_per_second(one, seed) for one in samplers.values()] for seed in range(1, 8)]
    rates = np.median(rounds, axis=0)
    print(title)
    for name, rate in zip(samplers, rates, strict=True):
        print(f"  {name:17} {rate:10,.0f} per second; ours is {rates[0] / rate:.2f} times that")


def scale(n_features: int, n_points: int) -> None:
    rng = np.random.default_rng(414)
    w = rng.normal(size=n_features + 1) * 2 / np.sqrt(n_features)
    x = rng.normal(size=(n_points, n_features))
    y = (rng.random(n_points) < helpers.p1(x, w)).astype(float)
    seconds = []
    for seed in range(3):
        began = time.perf_counter()
        sample_posterior(x, y, seed=seed)
        seconds.append(time.perf_counter() - began)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # kB on Linux
    print(
        f"{n_features:3} features, {n_points:5} points: {np.median(seconds):.2f} s, "
        f"whole process at most {peak:.0f} MB"
    )


def main() -> None:
    sizes = [(2, 800), (2, 8000), (30, 569), (30, 5690), (100, 569), (100, 5690)]
    for size in sizes:  # each in a process of its own, for its peak memory
        subprocess.run([sys.executable, __file__, *map(str, size)], check=True)

    x, labels = read_points(TRAINING_POINTS)
    points = x, labels.astype(float)
    peers = {"emcee": with_emcee(*points), "NumPyro": with_numpyro(*points, warm_up=500)}
    compare("The assignment's 3 weights", {"sample_posterior": ours(*points), **peers})

    measured, benign = load_breast_cancer(return_X_y=True)
    tumours = choose_units(measured, standardise=True)[0], 1 - benign
    peers = {"NumPyro": with_numpyro(*tumours, warm_up=2000)}  # 31 x 31 masses take longer to learn
    compare("The tumours' 31 weights", {"sample_posterior": ours(*tumours), **peers})


if __name__ == "__main__":
    if sys.argv[1:]:
        scale(*map(int, sys.argv[1:]))
    else:
        main()
