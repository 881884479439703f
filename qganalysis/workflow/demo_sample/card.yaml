title: Quark and gluon jets in photon+jet and dijet events
description: >-
  Pythia 8 at 14 TeV through Delphes's ATLAS card. Photon+jet events give mostly quark jets and
  dijets a more even mix. Taggers learn the difference from truth labels; the topic fit finds each
  sample's quark fraction without them.

jets:
  pt: [200, 260]
  eta: 2.1

samples:
  photonjet: {files: photonjet.root, selection: photonjet}
  dijet: {files: dijet.root, selection: dijet}

taggers:
  xgboost:
  lola: {epochs: 3, constituents: 30}   # short, to keep the demo quick

topics:
  multiplicity:
    a: photonjet
    b: dijet
    observable: n_pf
    demix: [shape, fragmentation, mass, zg]
