"""An example of an observable, for `jets/observables/`."""

from qganalysis.jets.observables.definition import JetBatch, fractions, observable
from qganalysis.jets.particles import Array


@observable(fractions(50), r"$\sum z^3$")
def z_cubed(jets: JetBatch) -> Array:
    """Σ z³."""
    return jets.sum(jets.z**3)
