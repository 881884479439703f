"""The analysis card, and whatever joins two stages."""
