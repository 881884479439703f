# The samples of the three tagging studies: each entry is the arguments of `qganalysis.generate`.
# The sizes give AUC errors of about 0.005 in the least filled slice of each.
sherpa_quark: {sample: quark, generator: sherpa, events: 220000, seed: 1, pt: [200, 220], parton_cut: 0.85}
sherpa_gluon: {sample: gluon, generator: sherpa, events: 235000, seed: 1, pt: [200, 220], parton_cut: 0.85}

quark_200: &pythia {sample: quark, events: 300000, seed: 1, pt: [200, 250], level: detector, parton_cut: 0.8}
gluon_200: {<<: *pythia, sample: gluon}
quark_250: {<<: *pythia, events: 45000, pt: [250, 300]}
gluon_250: {<<: *pythia, events: 50000, pt: [250, 300], sample: gluon}
quark_300: {<<: *pythia, events: 60000, pt: [300, 400]}
gluon_300: {<<: *pythia, events: 65000, pt: [300, 400], sample: gluon}
quark_400: {<<: *pythia, events: 65000, pt: [400, 450]}
gluon_400: {<<: *pythia, events: 75000, pt: [400, 450], sample: gluon}
quark_500: {<<: *pythia, events: 75000, pt: [500, 550]}
gluon_500: {<<: *pythia, events: 90000, pt: [500, 550], sample: gluon}
quark_600: {<<: *pythia, events: 90000, pt: [600, 650]}
gluon_600: {<<: *pythia, events: 110000, pt: [600, 650], sample: gluon}

zprime450: {sample: zprime450, events: 350000, seed: 1, level: detector, cuts: ["250 < jet1_pt < 300"]}
zprime750: {sample: zprime750, events: 60000, seed: 1, level: detector, cuts: ["300 < jet1_pt < 400"]}
qcd450: &qcd {sample: dijet, events: 110000, seed: 1, level: detector, parton_cut: 0.8, selection: resonance,
  pt: 85, resonance_pt: 250, resonance_ystar: 0.3, cuts: ["jet1_pt < 300"]}
qcd750: {<<: *qcd, events: 150000, resonance_pt: 300, resonance_ystar: 0.6, cuts: ["jet1_pt < 400"]}

hinv_100: {<<: *pythia, sample: hinv, events: 50000, pt: 100, parton_cut: 0.7}
znunu_100: {<<: *pythia, sample: znunu, events: 80000, pt: 100, parton_cut: 0.7}
hinv_200: {<<: *pythia, sample: hinv, events: 600000}
znunu_200: {<<: *pythia, sample: znunu, events: 600000}
hinv_250: {<<: *pythia, sample: hinv, events: 190000, pt: [250, 350]}
znunu_250: {<<: *pythia, sample: znunu, events: 190000, pt: [250, 350]}
hinv_600: {<<: *pythia, sample: hinv, events: 190000, pt: [600, 650]}
znunu_600: {<<: *pythia, sample: znunu, events: 190000, pt: [600, 650]}
