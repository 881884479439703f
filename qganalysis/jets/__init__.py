"""Physics on arrays: clustering, selections, truth matching and observables."""
