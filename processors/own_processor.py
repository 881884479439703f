"""A coffea processor of one's own that uses qganalysis's jets, with one more observable.

python processors/own_processor.py DELPHES.root [TAGGER_FOLDER]
"""

import sys

import hist
import numpy as np
from coffea import processor
from coffea.nanoevents import BaseSchema

import qganalysis as qg


@qg.observable(hist.axis.Regular(40, -1, 1), "Jet charge")
def jet_charge(jets):
    return jets.sum(jets.constituents.charge * np.sqrt(jets.z))


class ChargeByFlavour(processor.ProcessorABC):
    def __init__(self, tagger=None):
        self.observables = [jet_charge, *([tagger.observable()] if tagger else [])]

    def process(self, events):
        jets = qg.build_jets(events, selection="dijet", pt=100, observables=self.observables)
        if "score" in jets.fields:
            jets = jets[jets.score > 0.5]
        charges = hist.Hist(
            hist.axis.Integer(-1, 2, name="label"), jet_charge.axis, storage=hist.storage.Weight()
        )
        return {
            events.metadata["dataset"]: charges.fill(
                jets.label, jets.jet_charge, weight=jets.weight
            )
        }

    def postprocess(self, accumulator):
        return accumulator


if __name__ == "__main__":
    tagger = qg.load_tagger(sys.argv[2]) if len(sys.argv) > 2 else None
    # A fresh metadata cache, since coffea's default one does not notice that a file has changed.
    runner = processor.Runner(
        processor.FuturesExecutor(workers=2), schema=BaseSchema, chunksize=20_000, metadata_cache={}
    )
    charges = runner({"dijets": [sys.argv[1]]}, ChargeByFlavour(tagger), treename="Delphes")[
        "dijets"
    ]
    for name, label in (("quark", 1), ("gluon", 0)):
        own = charges[hist.loc(label), :]
        print(
            f"mean charge of {name} jets: "
            f"{np.average(own.axes[0].centers, weights=own.values()):+.3f}"
        )
