"""Results in, figures out. Each `plot_` function can take an axis, and returns its figure."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
