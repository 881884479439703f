# Each entry is the arguments of `qganalysis.generate`.

# The paper's generator and window: over 30,000 jets of each class.
sherpa_quark: &sherpa {sample: quark, generator: sherpa, events: 220000, seed: 1, pt: [200, 220], parton_cut: 0.85}
sherpa_gluon: {<<: *sherpa, sample: gluon, events: 235000}

# The sizes leave over 3,500 held-out jets of each class in every slice of Table 1.
quark_200: &quark {sample: quark, events: 220000, seed: 1, pt: [200, 250], parton_cut: 0.8}
gluon_200: &gluon {<<: *quark, sample: gluon, events: 240000}
quark_300: {<<: *quark, events: 60000, pt: [300, 350]}
gluon_300: {<<: *gluon, events: 70000, pt: [300, 350]}
quark_400: {<<: *quark, events: 70000, pt: [400, 450]}
gluon_400: {<<: *gluon, events: 85000, pt: [400, 450]}
quark_500: {<<: *quark, events: 80000, pt: [500, 550]}
gluon_500: {<<: *gluon, events: 100000, pt: [500, 550]}
quark_600: {<<: *quark, events: 85000, pt: [600, 650]}
gluon_600: {<<: *gluon, events: 115000, pt: [600, 650]}

# The first Pythia slice again, with the default generator cut.
quark_loose: {<<: *quark, events: 80000, parton_cut: 0.6, level: detector}
gluon_loose: {<<: *gluon, events: 100000, parton_cut: 0.6, level: detector}
