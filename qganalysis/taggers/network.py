"""What the torch models share: the training loop, batching by length, saving and export."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from qganalysis.errors import InputError
from qganalysis.jets.particles import Array
from qganalysis.taggers.data import PADDED_FIELDS, Examples, JetData
from qganalysis.taggers.model import Progress
from qganalysis.taggers.onnx_export import traced
from qganalysis.taggers.settings import TrainSettings

#: Jets of similar length are encoded together, at most about this many pairs at a time on a CPU,
#: so that the work stays in its cache.
_PAIRS = 120_000


@dataclass(frozen=True)
class Recipe:
    """How a network trains unless the settings say otherwise."""

    learning_rate: float
    batch_size: int
    #: The default number of epochs shows it about this many jets, in at most `most_epochs`.
    jets_seen: float
    most_epochs: int
    weight_decay: float = 0.0
    anneal: bool = True
    #: The step size of Muon on the hidden layers' matrices, over that of AdamW; 0 leaves all to
    #: AdamW.
    muon_factor: float = 0.0


class Network(nn.Module):
    """A network on constituents. A subclass gives `configure`, `recipe`, `encode` and `head`.

    `encode` takes zero-padded (jets, constituents, `PADDED_FIELDS`), hardest first, and gives a
    vector per jet that does not depend on the padding. It holds all the preprocessing.
    """

    uses_constituents: ClassVar[bool] = True
    features: tuple[str, ...] = ()
    config: dict[str, Any]
    recipe: Recipe
    head: nn.Module

    @classmethod
    def configure(cls, training: Examples, settings: TrainSettings) -> dict[str, Any]:
        """The arguments of the constructor."""
        raise NotImplementedError

    def encode(self, constituents: Tensor) -> Tensor:
        raise NotImplementedError

    def penalty(self) -> Tensor | float:
        return 0.0

    def forward(self, constituents: Tensor) -> Tensor:
        """Scores of padded jets in any order of constituents: the form that is exported."""
        order = constituents[..., :1].argsort(dim=1, descending=True)
        hardest_first = constituents.gather(1, order.expand_as(constituents))
        return torch.sigmoid(self.head(self.encode(hardest_first)))[:, 0]

    def encoded(self, data: JetData, rows: Array) -> Tensor:
        """`encode` of any jets, in groups of similar length so that padding costs little."""
        device = next(self.parameters()).device
        counts = data.counts(rows)
        order = np.argsort(counts, kind="stable")
        most = _PAIRS if device.type == "cpu" else 100 * _PAIRS
        pieces = [
            self.encode(torch.from_numpy(data.padded(rows[order[group]])).to(device))
            for group in _groups(counts[order], most)
        ]
        return torch.cat(pieces)[torch.from_numpy(np.argsort(order))]

    def logits(self, data: JetData, rows: Array) -> Tensor:
        return self.head(self.encoded(data, rows))[:, 0]

    def predict_logits(self, data: JetData, rows: Array) -> Tensor:
        self.eval()
        order = (
            np.argsort(data.counts(rows), kind="stable")
            if self.uses_constituents
            else np.arange(len(rows))
        )
        with torch.inference_mode():
            pieces = [
                self.logits(data, rows[part]).cpu()
                for part in np.array_split(order, math.ceil(len(rows) / 2048))
            ]
            return torch.cat(pieces)[torch.from_numpy(np.argsort(order))]

    def predict(self, data: JetData, rows: Array) -> Array:
        return torch.sigmoid(self.predict_logits(data, rows)).numpy()

    @classmethod
    def fit(
        cls, training: Examples, validation: Examples, settings: TrainSettings, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        device = choose_device(settings.device)
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(settings.seed)
            network = cls(**cls.configure(training, settings)).to(device)
            report = _train(network, training, validation, settings, progress)
        return network.cpu().eval(), report | {"device": device.type}

    def save(self, folder: Path) -> dict[str, Any]:
        save_file(self.state_dict(), folder / "weights.safetensors")
        return self.config

    @classmethod
    def load(cls, folder: Path, config: dict[str, Any]) -> Self:
        with torch.random.fork_rng(devices=[]):
            network = cls(**config)
        network.load_state_dict(load_file(folder / "weights.safetensors"))
        return network.eval()

    def to_onnx(self) -> Any:
        example = np.random.default_rng(0).uniform(0.1, 1, (3, 7, len(PADDED_FIELDS)))
        return traced(self, example.astype(np.float32), "constituents", {0: "jets", 1: "particles"})


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"device {name!r} cannot be used ({cause}). Use 'cpu' or 'auto'."
        ) from None


def _groups(counts: Array, most_pairs: int) -> Iterator[slice]:
    """Runs of the rising `counts` whose padded size stays under `most_pairs`."""
    start = 0
    while start < len(counts):
        cost = np.arange(1, len(counts) - start + 1) * np.maximum(counts[start:], 16) ** 2
        stop = start + max(int(np.searchsorted(cost, most_pairs)), 1)
        yield slice(start, stop)
        start = stop


def _loss(logits: Tensor, examples: Examples) -> Tensor:
    classes, weights = (
        torch.from_numpy(a).to(logits) for a in (examples.classes, examples.weights)
    )
    return nn.functional.binary_cross_entropy_with_logits(logits, classes, weights)


def _optimisers(network: Network, rate: float) -> list[torch.optim.Optimizer]:
    recipe, parameters = network.recipe, list(network.parameters())
    hidden = [p for p in parameters if recipe.muon_factor and p.ndim == 2 and min(p.shape) >= 16]
    rest = [p for p in parameters if not any(p is other for other in hidden)]
    groups = [
        {
            "params": [p for p in rest if (p.ndim > 1) == decays],
            "weight_decay": recipe.weight_decay * decays,
        }
        for decays in (True, False)
    ]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, lr=rate, fused=True)]
    if hidden:
        optimisers.append(
            torch.optim.Muon(hidden, lr=rate * recipe.muon_factor, weight_decay=recipe.weight_decay)
        )
    return optimisers


def _train(
    network: Network,
    training: Examples,
    validation: Examples,
    settings: TrainSettings,
    progress: Progress,
) -> dict[str, Any]:
    """One cycle of the step size. The state with the best validation loss is kept."""
    recipe, rng = network.recipe, np.random.default_rng(settings.seed)
    epochs = settings.epochs or int(
        np.clip(recipe.jets_seen / len(training), 2, recipe.most_epochs)
    )
    # A small sample needs small batches, or it would get too few steps.
    batch_size = settings.batch_size or int(np.clip(len(training) // 100, 64, recipe.batch_size))
    steps = max(len(training) // max(batch_size, 2), 1)
    peak = settings.learning_rate or recipe.learning_rate
    optimisers = _optimisers(network, peak)
    losses: list[float] = []
    best = None
    for epoch in range(epochs):
        network.train()
        for step, batch in enumerate(
            np.array_split(rng.permutation(len(training)), steps), epoch * steps
        ):
            done = (step + 0.5) / (epochs * steps)
            for group in (group for optimiser in optimisers for group in optimiser.param_groups):
                cycle = min(done / 0.05, (1 - done) / 0.95) if recipe.anneal else 1
                group["lr"] = group.setdefault("peak", group["lr"]) * cycle
            examples = training[batch]
            network.zero_grad()
            (
                _loss(network.logits(examples.data, examples.rows), examples) + network.penalty()
            ).backward()
            nn.utils.clip_grad_norm_(
                network.parameters(), 1.0 if recipe.anneal else math.inf, foreach=True
            )
            for optimiser in optimisers:
                optimiser.step()
            progress(step + 1, epochs * steps)
        losses.append(
            _loss(network.predict_logits(validation.data, validation.rows), validation).item()
        )
        if not math.isfinite(losses[-1]):
            raise InputError(f"training diverged in epoch {epoch + 1}. Lower the learning rate.")
        if losses[-1] == min(losses):
            best = copy.deepcopy(network.state_dict())
        # While the step is large the loss is noisy, and says little about where it will end.
        elif epoch - np.argmin(losses) >= max(5, epochs // 2 if recipe.anneal else 0):
            break
    assert best is not None
    network.load_state_dict(best)
    parameters = sum(p.numel() for p in network.parameters())
    return {
        "validation_loss": losses,
        "best_epoch": int(np.argmin(losses)) + 1,
        "parameters": parameters,
    }
