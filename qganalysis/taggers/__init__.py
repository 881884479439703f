"""Taggers: one model per file behind one small protocol; metrics; export."""

import os

# OpenMP's threads spin while they wait. On a shared node, that makes training ten times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
