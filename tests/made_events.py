"""Events written out by hand, for tests that need to know the answer."""

import awkward as ak
import numpy as np


def particle(pt, eta=0.0, phi=0.0, pid=211, charge=1, mass=0.0):
    return {
        "pt": float(pt),
        "eta": float(eta),
        "phi": float(phi),
        "mass": float(mass),
        "charge": charge,
        "pid": pid,
    }


def photon(pt, eta=0.0, phi=0.0):
    return particle(pt, eta, phi, pid=22, charge=0)


def spray(pt, eta, phi):
    """Three particles that make one jet of about this momentum."""
    return [
        particle(0.5 * pt, eta, phi),
        particle(0.3 * pt, eta + 0.02, phi),
        photon(0.2 * pt, eta - 0.03, phi),
    ]


def random_events(seed, events=30, most=40):
    """Two sprays an event, of 1 to `most` massive particles, anywhere in φ."""
    rng = np.random.default_rng(seed)
    lists = []
    for _ in range(events):
        particles, axis = [], rng.uniform(-np.pi, np.pi)
        for phi in (axis, axis + np.pi):
            n, eta = rng.integers(1, most + 1), rng.uniform(-1.5, 1.5)
            for share in rng.dirichlet(np.full(n, 0.5)):
                angle = (rng.normal(phi, 0.12) + np.pi) % (2 * np.pi) - np.pi
                kind = [(211, 1, 0.14), (-321, -1, 0.49), (22, 0, 0.0)][rng.integers(3)]
                particles.append(particle(0.2 + 200 * share, rng.normal(eta, 0.12), angle, *kind))
        lists.append(particles)
    return ak.Array({"particles": lists, "weight": rng.uniform(0.5, 2, events)})
