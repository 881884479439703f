"""Quark and gluon jets: from events to jet tables, taggers and topic fits."""

import lazy_loader

__version__ = "0.1.0"
# The public names are those of __init__.pyi. They load on first use, since torch is slow to.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
