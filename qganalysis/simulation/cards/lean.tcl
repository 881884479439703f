# Appended to Delphes's stock ATLAS or CMS card. The detector response is unchanged: only the
# modules behind the particle-flow objects run, and only the branches that are read are written.
set ExecutionPath {
  ParticlePropagator
  ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency
  ChargedHadronMomentumSmearing ElectronMomentumSmearing MuonMomentumSmearing
  TrackMerger ECal HCal Calorimeter EFlowMerger MissingET
  HardPartons Truth TreeWriter
}

module PdgCodeFilter HardPartons {
  set InputArray Delphes/partons
  set OutputArray partons
  set RequireStatus true
  set Status @HARD_STATUS@
}

module Merger Truth {
  add InputArray HardPartons/partons
  @FINAL_STATE@
  set OutputArray particles
}

module TreeWriter TreeWriter {
  set Branch {}
  add Branch Truth/particles Particle GenParticle
  add Branch HCal/eflowTracks EFlowTrack Track
  add Branch ECal/eflowPhotons EFlowPhoton Tower
  add Branch HCal/eflowNeutralHadrons EFlowNeutralHadron Tower
  add Branch MissingET/momentum MissingET MissingET
}
