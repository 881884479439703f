"""Event identities, and the random numbers that splits draw from them."""

import hashlib

import numpy as np

from qganalysis.jets.particles import Array


def event_ids(file_identity: str, entries: Array) -> Array:
    """A 63-bit number made from the file's identity, plus the entry number."""
    base = int.from_bytes(hashlib.blake2b(file_identity.encode(), digest_size=8).digest())
    return ((np.uint64(base) + entries.astype(np.uint64)) & np.uint64(2**63 - 1)).astype(np.int64)


def uniform_by_event(events: Array, seed: int) -> Array:
    """A number in [0, 1) that depends on nothing but the event's identity and the seed.

    The mixing function is SplitMix64's.
    """
    x = events.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    x *= np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((x ^ (x >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
