"""The `topics` stage: two mixed samples in; κ, fractions and each topic's distributions out."""

from os import PathLike, fspath
from typing import Any

from qganalysis.errors import InputError, UntrustworthyError
from qganalysis.execution.executors import Executor
from qganalysis.io.places import Location
from qganalysis.topics.result import TopicResult
from qganalysis.workflow.histogram_samples import HistogramPair, binned
from qganalysis.workflow.outputs import stage_output
from qganalysis.workflow.samples import SamplePair
from qganalysis.workflow.tables import open_tables, provenance_of
from qganalysis.workflow.topic_analysis import analyse, is_table, open_table_pair
from qganalysis.workflow.topic_files import CLAIMS, STAGE, write_topics
from qganalysis.workflow.topic_settings import TopicSettings


def fit_topics(
    a: Any,
    b: Any,
    output: Location | None = None,
    *,
    names: tuple[str, str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    style: str = "default",
    progress: bool = True,
    **options: Any,
) -> TopicResult:
    """Find the two topics of the mixed samples `a`, the quark-enriched one, and `b`.

    Each sample is a jet table or its folder, a UHI histogram, or `FILE:NAME`. `options` are the
    fields of `TopicSettings`, such as `observable`, `method`, `range`, `demix` and `bins`. With
    `output`, the numbers, histograms and figures are written there.

    Raises
    ------
    UntrustworthyError
        If the samples cannot be told apart, the model fails or the chains do not converge. The
        diagnostics are written first, and are also the error's `result`.
    """
    settings = TopicSettings.parse(options)
    with (
        Executor(workers, scheduler, progress).connected() as executor,
        stage_output(output, STAGE, CLAIMS, style) as out,
    ):
        pair, inputs = open_pair(a, b, settings, executor)
        result = analyse(pair, settings, executor, names or pair.names)
        if out:
            from qganalysis.plotting.topics import draw_topics

            write_topics(result, out.folder, settings, inputs)
            draw_topics(result, out.album)
    if result.problems:
        where = f" Diagnostics are in {output}." if output is not None else ""
        raise UntrustworthyError(" ".join(result.problems) + where, result)
    return result


def open_pair(
    a: Any, b: Any, settings: TopicSettings, executor: Executor
) -> tuple[SamplePair, Any]:
    """The samples, and a record of where they came from."""
    if is_table(a) and is_table(b):
        tables = open_tables([a, b], settings.cuts)
        return open_table_pair(tables, settings, executor), provenance_of(tables)
    if is_table(a) or is_table(b):
        other = b if is_table(a) else a
        binned(other, "the histogram")
        raise InputError(
            "one sample is a jet table and the other a histogram. Give two of a kind; a table's "
            "histogram is FOLDER/histograms.root:NAME."
        )
    sources = [fspath(s) if isinstance(s, str | PathLike) else "in memory" for s in (a, b)]
    return HistogramPair.open(a, b, settings), sources
