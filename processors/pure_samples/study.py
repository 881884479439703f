"""Pure quark and gluon jets: section 2 of arXiv:1812.09223.

python -m processors.pure_samples.study
"""

from processors.paper import main
from processors.pure_samples import comparisons, scans

PARTS = (
    comparisons.observables,
    comparisons.taggers,
    comparisons.recipe,
    comparisons.generators,
    comparisons.generator_cut,
    scans.narrow_slices,
    scans.wide_slices,
    scans.stability,
)

if __name__ == "__main__":
    main(__file__, __doc__, PARTS)
