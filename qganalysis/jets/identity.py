"""Event identities, and the random numbers that splits draw from them."""

import hashlib
from collections.abc import Mapping
from typing import Any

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


def describe_training_events(
    events: Array, split_seed: int, test_fraction: float
) -> dict[str, Any]:
    """A compact record of a split: a file's events have consecutive identities."""
    known = np.unique(events)
    breaks = np.flatnonzero(np.diff(known) > 2**32)
    ranges = np.stack([known[np.r_[0, breaks + 1]], known[np.r_[breaks, -1]]], axis=1)
    return {"ranges": ranges.tolist(), "split_seed": split_seed, "test_fraction": test_fraction}


def among_training_events(events: Array, record: Mapping[str, Any]) -> Array:
    """Which events a model may have trained on. It can say yes wrongly, but never no."""
    first, last = np.array(record["ranges"], np.int64).T
    at = np.searchsorted(first, events, "right") - 1
    held_out = uniform_by_event(events, record["split_seed"]) < record["test_fraction"]
    inherited = [among_training_events(events, other) for other in record.get("inherited", ())]
    return np.any([(at >= 0) & (events <= last[at]) & ~held_out, *inherited], axis=0)
