# Each entry is the arguments of `qganalysis.generate`. The taggers that this study applies
# are trained on the pure-sample study's samples.

# The leading jet is at 250-300 GeV for the lighter Z', and at 300-400 GeV for the heavier.
zprime450: &light {sample: zprime450, events: 330000, seed: 1, level: detector, selection: resonance,
  pt: 85, resonance_pt: 250, resonance_ystar: 0.3, cuts: ["jet1_pt < 300"]}
qcd450: {<<: *light, sample: dijet, events: 160000, parton_cut: 0.8}
zprime750: &heavy {<<: *light, sample: zprime750, events: 70000,
  resonance_pt: 300, resonance_ystar: 0.6, cuts: ["jet1_pt < 400"]}
qcd750: {<<: *heavy, sample: dijet, events: 160000, parton_cut: 0.8}
