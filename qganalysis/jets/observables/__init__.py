"""Jet observables. Each is declared once, and is then a column, a histogram and a fit input."""

from importlib import import_module

from qganalysis.jets.observables.definition import JetBatch, Observable, observable

#: In the order of the table's columns.
MODULES = ("kinematics", "counting", "sharing", "angular", "grooming", "profiles")
BUILTIN: tuple[Observable, ...] = tuple(
    declared
    for module in MODULES
    for declared in vars(import_module(f"{__name__}.{module}")).values()
    if isinstance(declared, Observable)
)

__all__ = ["BUILTIN", "JetBatch", "Observable", "observable"]
