"""Sampling with emcee, for as long as κ needs to converge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import emcee
import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.jit import kernel
from qganalysis.topics.convergence import MAX_RHAT, MIN_ESS, diagnose

ENSEMBLES = 4
#: So that a short run cannot pass on the number of its walkers alone; waived after a long one.
ESS_PER_WALKER, _LONG_RUN = 8, 40_000
_KEPT_STEPS = 100

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Chains:
    """Thinned chains: `theta` after the burn-in, and the quantities `watched` from the start."""

    theta: Array
    #: (steps, ensembles, walkers, quantities), recorded at the step numbers `steps`.
    watched: Array
    steps: Array
    burn_in: int
    rhat: float
    ess: float

    @property
    def converged(self) -> bool:
        return self.rhat < MAX_RHAT and self.ess > MIN_ESS


class EnsemblesMove(emcee.moves.Move):
    """Differential evolution (ter Braak 2006) on several independent ensembles at once.

    A walker moves along the difference of two others from the other half of its own ensemble.
    emcee's own `DEMove` loops over walkers in Python, which costs more than these likelihoods.
    One emcee step makes `sweeps` such moves of every walker.
    """

    def __init__(self, rng: np.random.Generator):
        self.rng = rng
        self.sweeps = 1

    def propose(self, model: Any, state: Any) -> tuple[Any, Array]:
        walkers, dimensions = state.coords.shape
        order = self.rng.permuted(np.arange(walkers).reshape(ENSEMBLES, -1), axis=1)
        halves = order.reshape(ENSEMBLES, 2, -1).transpose(1, 0, 2).copy()
        before = state.log_prob.copy()
        proposal = np.empty((walkers // 2, dimensions))
        log_probability = model.log_prob_fn
        for turn, u in enumerate(self.rng.random((2 * self.sweeps, 4, walkers // 2))):
            moving = halves[turn % 2]
            _propose(state.coords, moving, halves[1 - turn % 2], u, proposal)
            _accept(state.coords, state.log_prob, moving, proposal, log_probability(proposal), u[3])
        return state, state.log_prob != before


@kernel
def _propose(theta: Array, moving: Array, others: Array, u: Array, proposal: Array) -> None:
    size = moving.shape[1]
    for k in range(len(proposal)):
        ensemble = k // size
        first = int(u[0, k] * size)
        second = (first + 1 + int(u[1, k] * (size - 1))) % size
        # Around the step that suits a Gaussian, and mostly below it, for curved ridges.
        step = 2.38 / np.sqrt(2 * theta.shape[1]) * 2.0 ** (0.5 - 3 * u[2, k])
        for d in range(theta.shape[1]):
            difference = theta[others[ensemble, first], d] - theta[others[ensemble, second], d]
            proposal[k, d] = theta[moving[ensemble, k % size], d] + step * difference


@kernel
def _accept(
    theta: Array, log_p: Array, moving: Array, proposal: Array, new: Array, u: Array
) -> None:
    size = moving.shape[1]
    for k in range(len(proposal)):
        walker = moving[k // size, k % size]
        if new[k] - log_p[walker] > np.log(u[k]):
            log_p[walker] = new[k]
            for d in range(theta.shape[1]):
                theta[walker, d] = proposal[k, d]


def scatter(
    log_probability: Function,
    best: Array,
    covariance: Array,
    walkers: int,
    rng: np.random.Generator,
) -> Array:
    """Starting points around `best`, each pulled in until it is a plausible draw."""
    scale = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    root = scale[:, None] * vectors * np.sqrt(np.clip(values, 1e-10, None))
    floor = log_probability(best[None])[0] - 2 * len(best)
    points = np.tile(best, (walkers, 1))
    waiting = np.arange(walkers)
    for attempt in range(400):
        points[waiting] = (
            best + 0.95**attempt * rng.standard_normal((len(waiting), len(best))) @ root.T
        )
        waiting = waiting[~(log_probability(points[waiting]) > floor)]
        if not len(waiting):
            break
    return points


def _sampler(log_probability: Function, start: Array, move: Any, rng: np.random.Generator) -> Any:
    sampler = emcee.EnsembleSampler(*start.shape, log_probability, moves=move, vectorize=True)
    # emcee would otherwise copy NumPy's global state.
    sampler.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    return sampler


def sample_until_converged(
    log_probability: Function,
    watch: Function,
    start: Array,
    first_steps: int,
    max_steps: int,
    rng: np.random.Generator,
) -> Chains:
    """Run until every column of `watch(theta)` has converged over the second half of the run."""
    move = EnsemblesMove(rng)
    sampler = _sampler(log_probability, start, move, rng)
    latest, done, goal = start, 0, min(first_steps, max_steps)
    thetas, watched, steps = [], [], []
    while True:
        move.sweeps = max(goal // (2 * _KEPT_STEPS), 1)
        more = max((goal - done) // move.sweeps, 1)
        for state in sampler.sample(
            latest, iterations=more, store=False, skip_initial_state_check=True
        ):
            latest, done = state, done + move.sweeps
            thetas.append(state.coords.copy())
            watched.append(watch(state.coords))
            steps.append(done)
        chains = _chains(np.array(thetas), np.array(watched), np.array(steps), done // 2)
        wanted = max(MIN_ESS, ESS_PER_WALKER * len(start) * (done < _LONG_RUN))
        if (chains.converged and chains.ess > wanted) or done >= max_steps:
            return chains
        goal = min(int(done * np.clip(1.1 * wanted / max(chains.ess, 1), 1.2, 1.6)) + 1, max_steps)


def sample_fixed(
    log_probability: Function,
    watch: Function,
    start: Array,
    steps: int,
    burn_in: int,
    rng: np.random.Generator,
) -> Chains:
    """One ensemble with emcee's stretch move. Quarters of it stand in for separate ensembles."""
    sampler = _sampler(log_probability, start, emcee.moves.StretchMove(), rng)
    thin = max((steps - burn_in) // _KEPT_STEPS, 1)
    sampler.run_mcmc(start, steps // thin, thin_by=thin, skip_initial_state_check=True)
    thetas = sampler.get_chain()
    watched = np.array([watch(theta) for theta in thetas])
    return _chains(thetas, watched, thin * np.arange(1, len(thetas) + 1), burn_in)


def _chains(thetas: Array, watched: Array, steps: Array, burn_in: int) -> Chains:
    watched = watched.reshape(len(steps), ENSEMBLES, -1, watched.shape[-1])
    kept = steps > burn_in
    rhat, ess = zip(*(diagnose(x) for x in np.moveaxis(watched[kept], -1, 0)), strict=True)
    return Chains(
        thetas[kept].reshape(-1, thetas.shape[-1]), watched, steps, burn_in, max(rhat), min(ess)
    )
