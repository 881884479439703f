"""Histograms of the columns that clustering gives."""

from hist.axis import Regular

from qganalysis.jets.observables.definition import Observable

pt = Observable("pt", None, Regular(400, 0, 2000), "Jet $p_T$ [GeV]", "kinematic")
eta = Observable("eta", None, Regular(100, -5, 5), r"Jet $\eta$", "kinematic")
mass = Observable("mass", None, Regular(200, 0, 200), "Jet mass [GeV]", "colour")
