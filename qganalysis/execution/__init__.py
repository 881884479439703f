"""Mapping work over chunks on coffea's executors."""
