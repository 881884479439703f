title: Quark and gluon jets in photon+jet and dijet events
description: >-
  Pythia 8 at 14 TeV through Delphes's ATLAS card. Photon+jet events give mostly quark jets and
  dijets a more even mix. Taggers learn the difference from truth labels; the topic fit finds each
  sample's quark fraction without them. The last sections do the same on histograms of PYQUEN
  events at 5.02 TeV, and show how the plasma changes quark and gluon jets.

jets:
  pt: [200, 260]
  eta: 2.1

samples:
  photonjet: {files: photonjet.root, selection: photonjet}
  dijet: {files: dijet.root, selection: dijet}

taggers:
  xgboost:
  lola: {epochs: 2, constituents: 30}   # short, to keep the demo quick

topics:
  multiplicity:
    a: photonjet
    b: dijet
    observable: n_pf
    demix: [shape, fragmentation, mass, zg]
    components: 3   # of the skewnormal cross-check; these jets leave a fourth spare, which stalls its chains
  pyquen_pp: &pyquen
    a: pyquen_pp_photonjet.root:n_pf
    b: pyquen_pp_dijet.root:n_pf
    demix: [shape, fragmentation]
    cross_checks: []
    label_check: false
  pyquen_pbpb:
    <<: *pyquen
    a: pyquen_pbpb_photonjet.root:n_pf
    b: pyquen_pbpb_dijet.root:n_pf

modifications:
  quenching: {numerator: pyquen_pbpb, denominator: pyquen_pp, rebin: {n_pf: 4}}
