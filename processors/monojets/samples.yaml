# Each entry is the arguments of `qganalysis.generate`. No sample has an upper limit on the jet pT.
# The sizes leave over 6,000 held-out jets of each process in every slice of Table 2.

# Rates are read from these two, so they keep the default generator cut.
hinv_100: &rates {sample: hinv, events: 120000, seed: 1, pt: 100, level: detector}
znunu_100: {<<: *rates, sample: znunu, events: 200000}

hinv_200: &signal {<<: *rates, events: 540000, pt: 200, parton_cut: 0.8}
znunu_200: &background {<<: *signal, sample: znunu, events: 580000}
hinv_250: {<<: *signal, events: 170000, pt: 250}
znunu_250: {<<: *background, events: 200000, pt: 250}
hinv_600: {<<: *signal, events: 135000, pt: 600}
znunu_600: {<<: *background, events: 135000, pt: 600}
