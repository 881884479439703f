title: Quark and gluon jets in pp and PbPb collisions
description: >-
  Chapters 3 to 6 and Appendix B of arXiv:2211.15785, from PYQUEN events at 5.02 TeV. Each system's
  photon+jet and dijet samples are demixed by multiplicity, by two linear discriminants and by a
  small network trained without labels.

jets:
  pt: [80, 100]
  eta: 1
  constituent_pt: 0
  constituent_eta: .inf
  cuts: photon_share <= 0.8   # the thesis drops such jets from the dijets too
  tracks: all                 # its jet shapes sum to nearly one

samples:
  pp_photonjet: {files: events/pp_photonjet.root, selection: photonjet}
  pp_dijet: {files: events/pp_dijet.root, selection: dijet}
  pbpb_photonjet: {files: events/pbpb_photonjet.root, selection: photonjet}
  pbpb_dijet: {files: events/pbpb_dijet.root, selection: dijet}

topics:
  # Chapter 4.
  pp_multiplicity: &pp {a: pp_photonjet, b: pp_dijet}
  pbpb_multiplicity: &pbpb {a: pbpb_photonjet, b: pbpb_dijet}

  # Section 6.1: trained on the labels of pp, for both systems.
  pp_lda_supervised:
    <<: *pp
    cross_checks: []
    learn: &supervised {model: lda, members: 1, classes: labels, samples: [pp_photonjet, pp_dijet]}
  pbpb_lda_supervised: {<<: *pbpb, cross_checks: [], learn: *supervised}

  # Section 6.2: trained on photon+jet against dijet.
  pp_lda_cwola: {<<: *pp, cross_checks: [], learn: {model: lda, members: 1}}
  pbpb_lda_cwola: {<<: *pbpb, cross_checks: [], learn: {model: lda, members: 1}}

  # Beyond the thesis.
  pp_cwola: {<<: *pp, cross_checks: [], observable: cwola}
  pbpb_cwola: {<<: *pbpb, cross_checks: [], observable: cwola}

modifications:
  multiplicity:
    numerator: pbpb_multiplicity
    denominator: pp_multiplicity
    rebin: &rebin {mass: [0, 6, 9, 12, 15, 18, 21, 24, 30], zg: 2}
  lda_supervised: {numerator: pbpb_lda_supervised, denominator: pp_lda_supervised, rebin: *rebin}
  lda_cwola: {numerator: pbpb_lda_cwola, denominator: pp_lda_cwola, rebin: *rebin}
  cwola: {numerator: pbpb_cwola, denominator: pp_cwola, rebin: *rebin}
