"""A Z′ that decays to quarks, against QCD dijets: section 4 of arXiv:1812.09223.

python -m processors.resonances.study
"""

from collections.abc import Callable

import awkward as ak
import numpy as np
from scipy.special import logit

import qganalysis as qg
from processors.paper import NETWORKS, Study, main
from qganalysis import plotting
from qganalysis.display import Table, with_error
from qganalysis.jets.particles import Array
from qganalysis.taggers.metrics import Performance

#: For each mass, the pure samples that are nearest in pT to its leading jets.
TRAINED_AT = {450: 200, 750: 300}
JETS = ("leading jet", "second jet")
NAMES = ("Z'", "QCD")


def tables(study: Study, mass: int) -> list[qg.JetTable]:
    return [study.table(f"{process}{mass}") for process in ("zprime", "qcd")]


def against_qcd(samples: list[ak.Array], score: Callable[[ak.Array], Array]) -> Performance:
    """The performance of an event's `score`, for the signal's events and the background's."""
    scores = np.concatenate([score(events) for events in samples])
    is_signal = np.repeat([1, 0], list(map(len, samples)))
    return qg.evaluate(
        scores, is_signal, np.concatenate([events.weight[:, 0] for events in samples])
    )


def dijets(table: qg.JetTable) -> ak.Array:
    """(events, 2) jets, for the events in which both leading jets are in the table."""
    jets = table.jets()
    jets = jets[np.lexsort((jets.rank.to_numpy(), jets.event.to_numpy()))]
    events = ak.unflatten(jets, ak.run_lengths(jets.event))
    return events[ak.num(events) == 2]


def summary(title: str, curves: dict[tuple[str, str], Performance]) -> Table:
    rows = []
    for key, curve in curves.items():
        best = curve.describe()["best_significance_improvement"]
        gain = with_error(best["value"], best["error"]) if best["value"] else "unmeasured"
        rows.append([*key, curve.auc_text, gain, f"{best['signal_efficiency']:.2f}"])
    return Table(title, ["Input", "Tagger", "AUC", "Best significance gain", "At efficiency"], rows)


def resonances(study: Study) -> None:
    """Fig. 10."""
    events = {mass: [dijets(table) for table in tables(study, mass)] for mass in TRAINED_AT}
    taggers = {
        (mass, name): study.train(
            [study.table(f"{flavour}_{pt}") for flavour in ("quark", "gluon")],
            name,
            test_fraction=0.1,
            max_jets=40_000,
        ).tagger
        for mass, pt in TRAINED_AT.items()
        for name in NETWORKS
    }

    def log_odds(mass: int, name: str, ranks: tuple[int, ...]) -> Callable[[ak.Array], Array]:
        return lambda own: sum(logit(taggers[mass, name].score(own[:, k])) for k in ranks)

    single = {
        (f"{mass} GeV, {JETS[rank]}", name): against_qcd(
            events[mass], log_odds(mass, name, (rank,))
        )
        for name in NETWORKS
        for mass, rank in ((450, 0), (750, 0), (750, 1))
    }
    study.album.add("fig10_left_one_jet", plotting.plot_performance, single, NAMES)

    dedicated = study.train(
        tables(study, 750), "Two-jet LoLa", classes="samples", test_fraction=0.4
    )
    held_out = [own[~dedicated.tagger.trained_on(own.event[:, 0])] for own in events[750]]
    both = {
        (title, name): against_qcd(held_out, log_odds(750, name, ranks))
        for name in NETWORKS
        for title, ranks in (("Leading jet", (0,)), ("Sum of log-odds", (0, 1)))
    }
    both["Two-jet network", "LoLa"] = dedicated.performance
    study.album.add("fig10_right_two_jets", plotting.plot_performance, both, NAMES)

    purity = [
        [f"{mass} GeV", process, f"{len(own):,}"]
        + [f"{ak.sum(own.label[:, k] == 1) / ak.sum(own.label[:, k] >= 0):.3f}" for k in (0, 1)]
        for mass in TRAINED_AT
        for process, own in zip(NAMES, events[mass], strict=True)
    ]
    study.write(
        "resonances",
        summary("One jet, with taggers trained on pure samples", single),
        summary(
            f"Both jets at 750 GeV, on the {dedicated.performance.jets:,} events that the two-jet "
            f"network, trained on {dedicated.report['training_jets']:,}, did not see",
            both,
        ),
        Table("Labelled quark fractions", ["Selection", "Process", "Events", *JETS], purity),
    )


if __name__ == "__main__":
    main(__file__, __doc__, [resonances])
