"""How κ is estimated."""

from typing import Annotated, Literal, Self

import pydantic

from qganalysis.jets.observables.definition import Kind
from qganalysis.schema import AnyCase, Count, Seed, Settings, one_of

#: Each method's class, which follows `fit.Estimator` and is imported only when used.
ESTIMATORS = {
    "ratio": "qganalysis.topics.ratio:RatioFit",
    "skewnormal": "qganalysis.topics.skewnormal:SkewNormalFit",
    "anchor": "qganalysis.topics.anchor:AnchorFit",
}
Method = Annotated[str, one_of("method", ESTIMATORS)]


class FitSettings(Settings):
    """How κ is estimated."""

    method: Method = "ratio"
    """`ratio` fits the two samples' ratio, `skewnormal` their shapes; `anchor` reads the
    extreme bins.
    """
    range: tuple[float, float] | None = None
    """Where κ is sought. The samples are still normalised by all their jets."""
    seed: Seed = 0
    """The same seed gives the same result."""
    kind: Annotated[Kind, AnyCase] | None = None
    """What sort of observable it is, where the input does not say: `counting`, `learned`,
    `colour`.
    """
    components: Annotated[int, pydantic.Field(ge=1, le=8)] = 4
    """The number of skew-normal components."""
    schedule: Annotated[Literal["converge", "thesis"], AnyCase] = "converge"
    """`thesis` samples `skewnormal` with 100 walkers for 35,000 steps and keeps the last 5,000."""
    max_steps: Count = 200_000
    """Sampling gives up after this many steps."""

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.range is not None and not self.range[0] < self.range[1]:
            raise ValueError(f"range: {self.range[0]:g} is not below {self.range[1]:g}")
        if self.schedule == "thesis" and self.method != "skewnormal":
            raise ValueError("schedule: the thesis's schedule belongs to the skewnormal method")
        return self
