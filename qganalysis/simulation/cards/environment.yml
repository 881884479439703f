# The programs that `qganalysis generate` drives:
#     micromamba create -y -n qganalysis-generators -f environment.yml
name: qganalysis-generators
channels: [conda-forge]
dependencies:
  - delphes=3.5.1
  - pythia8=8.312
  - sherpa=2.2.16
