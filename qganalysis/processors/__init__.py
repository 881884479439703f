"""Coffea processors: events in, jets and histograms out."""
