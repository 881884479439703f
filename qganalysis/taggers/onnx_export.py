"""Building ONNX models."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qganalysis.errors import require_extra
from qganalysis.jets.particles import Array

OPSET = 18


def observables_graph(nodes: Sequence[Any], constants: Mapping[str, Array], inputs: int) -> Any:
    """A model from `nodes`, which turn `observables` into `log_odds` of shape (jets, 1)."""
    from onnx import TensorProto, helper, numpy_helper

    ending = [
        helper.make_node("Sigmoid", ["log_odds"], ["column"]),
        helper.make_node("Squeeze", ["column", "last_axis"], ["score"]),
    ]
    graph = helper.make_graph(
        [*nodes, *ending],
        "tagger",
        [helper.make_tensor_value_info("observables", TensorProto.FLOAT, ["jets", inputs])],
        [helper.make_tensor_value_info("score", TensorProto.FLOAT, ["jets"])],
        [
            numpy_helper.from_array(v, name)
            for name, v in {**constants, "last_axis": np.array([1])}.items()
        ],
    )
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def traced(module: Any, example: Array, name: str, free_axes: Mapping[int, str]) -> Any:
    """A model from a torch `module` that turns one input into `score`."""
    require_extra("onnxscript", "onnx")
    import torch

    shapes = ({axis: torch.export.Dim(label) for axis, label in free_axes.items()},)
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    # The exporter reports on its own internals, such as the absence of torchvision.
    with warnings.catch_warnings(action="ignore"):
        logger.setLevel(logging.ERROR)
        try:
            program = torch.onnx.export(
                module.eval(),
                (torch.from_numpy(example),),
                input_names=[name],
                output_names=["score"],
                dynamic_shapes=shapes,
                opset_version=OPSET,
                dynamo=True,
                # Its optimiser takes the small constants under our roots for zero, and drops them.
                optimize=False,
                verbose=False,
            )
        finally:
            logger.setLevel(level)
    assert program is not None
    return program.model_proto
