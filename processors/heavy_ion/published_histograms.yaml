title: The thesis's own histograms
description: >-
  Chapter 4 of arXiv:2211.15785 by its own method, from the histograms published with its code
  (github.com/kying18/jet-topics).

topics:
  pp:
    a: histograms/pt80100.csv:pp80_photonjet
    b: histograms/pt80100.csv:pp80
    names: [photon+jet, dijet]
    observable: n_pf
    method: skewnormal
    label_check: false
    demix:
      shape:
        a: histograms/shape_jetpt80100_trackpt0_pp.csv:photonjet
        b: histograms/shape_jetpt80100_trackpt0_pp.csv:dijet
        quark: histograms/shape_jetpt80100_trackpt0_pp.csv:quark
        gluon: histograms/shape_jetpt80100_trackpt0_pp.csv:gluon
      fragmentation:
        a: histograms/frag_jetpt80100_trackpt0_pp.csv:xi_photonjet
        b: histograms/frag_jetpt80100_trackpt0_pp.csv:xi_dijet
        quark: histograms/frag_jetpt80100_trackpt0_pp.csv:xi_quark
        gluon: histograms/frag_jetpt80100_trackpt0_pp.csv:xi_gluon
      mass:
        a: histograms/mass_jetpt80100_trackpt0_pp.csv:photonjet
        b: histograms/mass_jetpt80100_trackpt0_pp.csv:dijet
        quark: histograms/mass_jetpt80100_trackpt0_pp.csv:quark
        gluon: histograms/mass_jetpt80100_trackpt0_pp.csv:gluon
      zg:
        a: histograms/splitting_jetpt80100_trackpt0_pp.csv:photonjet
        b: histograms/splitting_jetpt80100_trackpt0_pp.csv:dijet
        quark: histograms/splitting_jetpt80100_trackpt0_pp.csv:quark
        gluon: histograms/splitting_jetpt80100_trackpt0_pp.csv:gluon
  pbpb:
    a: histograms/pt80100.csv:pbpb80_0_10_wide_photonjet
    b: histograms/pt80100.csv:pbpb80_0_10_wide
    names: [photon+jet, dijet]
    observable: n_pf
    method: skewnormal
    label_check: false
    demix:
      shape:
        a: histograms/shape_jetpt80100_trackpt0_pbpb.csv:photonjet
        b: histograms/shape_jetpt80100_trackpt0_pbpb.csv:dijet
        quark: histograms/shape_jetpt80100_trackpt0_pbpb.csv:quark
        gluon: histograms/shape_jetpt80100_trackpt0_pbpb.csv:gluon
      fragmentation:
        a: histograms/frag_jetpt80100_trackpt0_pbpb.csv:xi_photonjet
        b: histograms/frag_jetpt80100_trackpt0_pbpb.csv:xi_dijet
        quark: histograms/frag_jetpt80100_trackpt0_pbpb.csv:xi_quark
        gluon: histograms/frag_jetpt80100_trackpt0_pbpb.csv:xi_gluon
      mass:
        a: histograms/mass_jetpt80100_trackpt0_pbpb.csv:photonjet
        b: histograms/mass_jetpt80100_trackpt0_pbpb.csv:dijet
        quark: histograms/mass_jetpt80100_trackpt0_pbpb.csv:quark
        gluon: histograms/mass_jetpt80100_trackpt0_pbpb.csv:gluon
      zg:
        a: histograms/splitting_jetpt80100_trackpt0_pbpb.csv:photonjet
        b: histograms/splitting_jetpt80100_trackpt0_pbpb.csv:dijet
        quark: histograms/splitting_jetpt80100_trackpt0_pbpb.csv:quark
        gluon: histograms/splitting_jetpt80100_trackpt0_pbpb.csv:gluon

modifications:
  quenching: {numerator: pbpb, denominator: pp, rebin: {mass: 5, n_pf: 5}}
