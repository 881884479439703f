"""Jet observables. Each is declared once, and is then a column, a histogram and a fit input."""

from qganalysis.jets.observables import angular, counting, grooming, kinematics, profiles, sharing
from qganalysis.jets.observables.definition import JetBatch, Observable, observable

BUILTIN: tuple[Observable, ...] = tuple(
    declared
    for module in (kinematics, counting, sharing, angular, grooming, profiles)
    for declared in vars(module).values()
    if isinstance(declared, Observable)
)

__all__ = ["BUILTIN", "JetBatch", "Observable", "observable"]
