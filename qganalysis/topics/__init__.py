"""Topic fits: likelihoods, κ estimators, demixing and diagnostics. They know only histograms."""
