"""BERT on ONNX Runtime, in 8 bits. It starts in under a second, and outruns torch on a processor.

The graph is built from the model's own weights, since few models publish an ONNX file.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from textkin.arrays import Floats

# The eighth bit would overflow the 16-bit sums of processors that lack VNNI.
_LARGEST_WEIGHT = 63
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators


class Bert:
    """`config` is the model's config.json, and `weights` its tensors by their usual names."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Floats]) -> None:
        self._words = weights["embeddings.word_embeddings.weight"]
        segment = weights["embeddings.token_type_embeddings.weight"][0]
        self._positions = np.add(weights["embeddings.position_embeddings.weight"], segment, dtype=np.float32)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the engine runs a task on each core
        # Its fusions make this graph slower, and its memory plans suit only inputs of one length.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False
        graph = _Graph(config, weights).build().SerializeToString()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, tokens: Sequence[int]) -> Floats:
        """The last layer's vector for each token of one text.

        Activations are rounded to the range of all that is run at once. In a batch, a text's vectors would
        depend on its company, and so on the engine and the rest of the corpus.
        """
        inputs = self._words[tokens] + self._positions[: len(tokens)]
        return self._session.run(None, {"inputs": inputs[None]})[0][0]


class _Graph:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Floats]) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> ModelProto:
        states = self._layer_norm("inputs", "embeddings")
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        shape = 1, "tokens", self._config["hidden_size"]
        ends = ([helper.make_tensor_value_info(end, TensorProto.FLOAT, shape)] for end in ("inputs", states))
        graph = helper.make_graph(self._nodes, "bert", next(ends), next(ends), self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=10)

    def _layer(self, states: str, name: str) -> str:
        parts = [self._dense(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *parts, num_heads=heads, domain=_FUSED)
        states = self._residual(states, attended, f"{name}.attention.output")
        widened = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"), domain=_FUSED)
        return self._residual(states, widened, f"{name}.output")

    def _residual(self, states: str, update: str, name: str) -> str:
        return self._layer_norm(self._node("Add", states, self._dense(update, f"{name}.dense")), name)

    def _layer_norm(self, states: str, name: str) -> str:
        parameters = self._parameters(f"{name}.LayerNorm")
        return self._node("LayerNormalization", states, *parameters, epsilon=self._config["layer_norm_eps"])

    def _dense(self, states: str, name: str) -> str:
        weights, bias = self._parameters(name)
        scales = np.abs(weights).max(axis=1).clip(1e-12) / np.float32(_LARGEST_WEIGHT)
        rounded = np.rint(weights.T / scales).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", states, rounded, scales, "", bias, domain=_FUSED)

    def _parameters(self, name: str) -> list[Floats]:
        return [self._weights[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias")]

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are arrays, or the names of earlier outputs. Returns the name of this one's."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"node{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def _constant(self, array: Any) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
