"""Pure quark and gluon jets: section 2 of arXiv:1812.09223.

python -m processors.pure_samples.study
"""

from processors.paper import main
from processors.pure_samples.comparisons import generators, observables, recipe, taggers
from processors.pure_samples.scans import narrow_slices, stability, wide_slices

if __name__ == "__main__":
    main(
        __file__,
        __doc__,
        [observables, taggers, recipe, generators, narrow_slices, wide_slices, stability],
    )
