"""How a tagger is trained."""

from typing import Annotated, Any, Literal, Self

import pydantic

from qganalysis.jets.cuts import Cuts
from qganalysis.schema import AnyCase, Count, Positive, Seed, Settings, one_of, one_or_many

#: Each model's class, which is imported only when used.
MODELS = {
    "bdt": "qganalysis.taggers.bdt:PaperBDT",
    "xgboost": "qganalysis.taggers.boosted:XGBoost",
    "lola": "qganalysis.taggers.lola:LoLa",
    "pairnet": "qganalysis.taggers.pairnet:PairNet",
    "lda": "qganalysis.taggers.lda:LDA",
    "mlp": "qganalysis.taggers.mlp:MLP",
}
ModelName = Annotated[str, one_of("model", MODELS)]
#: Named sets of inputs: Eqs. 10 and 11 of arXiv:1812.09223, and section 5.2 of arXiv:2211.15785.
FEATURE_SETS = {
    "full": ("n_pf", "width", "ptd", "c02", "xmax", "n95"),
    "reduced": ("ptd", "c02", "xmax", "n95"),
    "multiplicities": ("n_pt_0_1", "n_pt_1_4", "n_pt_4_10", "n_pt_10"),
}


def _named_sets(features: Any) -> Any:
    if features is None:
        return None
    return [
        name for given in one_or_many(features) for name in FEATURE_SETS.get(str(given), [given])
    ]


class TrainSettings(Settings):
    """How a tagger is trained and tested."""

    model: ModelName = "xgboost"
    """`bdt`, `xgboost`, `lda` or `mlp` on observables; `lola` or `pairnet` on constituents."""
    seed: Seed = 0
    """Seeds the model's initial state and the order of its batches."""
    features: Annotated[tuple[str, ...] | None, pydantic.BeforeValidator(_named_sets)] = None
    """Input columns, or a set: `full`, `reduced`, `multiplicities`. Each model has its default."""
    classes: Annotated[Literal["labels", "samples"], AnyCase] = "labels"
    """With `samples`, no labels are used: the first table is the quark-like class, the rest
    the other.
    """
    signal: Annotated[Literal["quark", "gluon"], AnyCase] = "quark"
    """The class that is the signal in rejections and significance improvements."""
    cuts: Cuts = ()
    """Cuts on the jets to use."""
    reweight: bool = False
    """Whether to give both classes the same pT and η spectrum, in training and in testing."""
    test_fraction: Annotated[float, pydantic.Field(gt=0, lt=1)] = 0.25
    """The share of events that is held out."""
    split_seed: Seed = 0
    """Seeds the split, which then depends only on each event's identity."""
    max_jets: Count | None = None
    """Train on at most this many jets; the held-out ones stay the same."""
    epochs: Count | None = None
    """Networks: the most passes over the jets. By default it follows from their number."""
    batch_size: Count | None = None
    """Networks: jets a step."""
    learning_rate: Positive | None = None
    """Networks: the peak step size. `bdt` and `xgboost`: the shrinkage."""
    device: str = "auto"
    """Networks: a torch device. `auto` takes a GPU where there is one."""
    preset: Annotated[Literal["fast", "paper"], AnyCase] = "fast"
    """`lola`: `paper` takes raw momenta, 80 constituents and the paper's optimiser settings."""
    constituents: Annotated[int, pydantic.Field(gt=0, le=200)] | None = None
    """`lola`: how many of the hardest constituents to use. By default, enough for 98% of jets."""
    charge: bool | None = None
    """`lola`: whether to add the block of charged constituents.

    The paper's preset leaves it out.
    """
    two_jets: bool = False
    """`lola`: classify events by their two leading jets. Both get the event's score."""
    kinematics: bool = True
    """`pairnet`: whether it sees the jet's pT and η, and not only its substructure."""

    @pydantic.model_validator(mode="after")
    def _settings_fit_the_model(self) -> Self:
        owners = {
            "lola": ("preset", "constituents", "charge", "two_jets"),
            "pairnet": ("kinematics",),
        }
        for model, keys in owners.items():
            for key in keys:
                if (
                    self.model != model
                    and getattr(self, key) != type(self).model_fields[key].default
                ):
                    raise ValueError(f"{key} is a setting of {model}, not of {self.model}")
        if self.features and self.model in owners:
            raise ValueError(f"{self.model} reads constituents, so it takes no features")
        return self
