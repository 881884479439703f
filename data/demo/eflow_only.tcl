# Appended to Delphes's stock ATLAS card. The detector response is unchanged; only the
# modules that make the particle-flow objects run, and only what the demo reads is written.
set ExecutionPath {
  ParticlePropagator
  ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency
  ChargedHadronMomentumSmearing ElectronMomentumSmearing MuonMomentumSmearing
  TrackMerger ECal HCal Calorimeter MissingET TreeWriter
}

module TreeWriter TreeWriter {
  set Branch {}
  add Branch Delphes/partons Particle GenParticle
  add Branch HCal/eflowTracks EFlowTrack Track
  add Branch ECal/eflowPhotons EFlowPhoton Tower
  add Branch HCal/eflowNeutralHadrons EFlowNeutralHadron Tower
  add Branch MissingET/momentum MissingET MissingET
}
