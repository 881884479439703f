from .errors import InputError as InputError
from .errors import UntrustworthyError as UntrustworthyError
from .io.histogram_files import read_histogram as read_histogram
from .io.table import JetTable as JetTable
from .jets.observables import Observable as Observable
from .jets.observables import observable as observable
from .processors.histograms import per_jet_mean as per_jet_mean
from .processors.jet_processor import JetProcessor as JetProcessor
from .processors.jet_processor import build_jets as build_jets
from .processors.process import process as process
from .taggers.metrics import evaluate as evaluate
from .taggers.tagger import load_tagger as load_tagger
from .taggers.training import read_performance as read_performance
from .workflow.calibration import calibrate as calibrate
from .workflow.generate import generate as generate
from .workflow.hepdata import export_hepdata as export_hepdata
from .workflow.inspection import inspect as inspect
from .workflow.matrix import transfer_matrix as transfer_matrix
from .workflow.run import demo as demo
from .workflow.run import run as run
from .workflow.score import score as score
from .workflow.substructure import demix as demix
from .workflow.substructure import modification as modification
from .workflow.topic_files import read_topics as read_topics
from .workflow.topics import fit_topics as fit_topics
from .workflow.train import train as train

__version__: str
