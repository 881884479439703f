"""An invisible Higgs boson against Z → νν, each with a jet: section 3 of arXiv:1812.09223.

python -m processors.monojets.study
"""

from processors.monojets.event_level import fractions, kinematics
from processors.paper import NETWORKS, Study, main
from qganalysis import plotting

#: The classes are the processes. The first is the quark-like one, so the signal is the second.
BY_PROCESS = {"classes": "samples", "signal": "gluon"}
NARROW = {(low, low + 10): ("znunu_200", "hinv_200") for low in range(200, 250, 10)}
WIDE = {
    (low, low + 50): (f"znunu_{start}", f"hinv_{start}")
    for low, start in ((200, 200), (250, 250), (300, 250), (600, 600))
}


def narrow_slices(study: Study) -> None:
    """Table 2, left."""
    slices = study.slices(NARROW)
    study.write("table2_left", *(study.matrix(slices, n, **BY_PROCESS).table(n) for n in NETWORKS))


def wide_slices(study: Study) -> None:
    """Table 2, right, and Fig. 9."""
    slices = study.slices(WIDE)
    # An AUC near 0.6 needs more held-out jets for the same error.
    matrices = {name: study.matrix(slices, name, held_out=0.6, **BY_PROCESS) for name in NETWORKS}
    study.write("table2_right", *(matrix.table(name) for name, matrix in matrices.items()))
    curves = {
        (f"{span} GeV", name): curve
        for name, matrix in matrices.items()
        for span, curve in matrix.diagonal.items()
    }
    study.album.add("fig9_performance", plotting.plot_performance, curves, ("H+jet", "Z+jet"))


if __name__ == "__main__":
    main(__file__, __doc__, [fractions, kinematics, narrow_slices, wide_slices])
