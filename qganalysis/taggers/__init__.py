"""Taggers: one model per file behind one small protocol; metrics; export."""
