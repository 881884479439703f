"""Readers of event files, and the stored forms of jet tables and histograms."""
