"""Driving Pythia 8, Sherpa and Delphes."""
