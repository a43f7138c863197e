"""Write the files that the package ships: the adapter and the graph of a layer."""

import safetensors.torch
from torch import Tensor

from threadkeeper.core.atomic_files import SHARED_FILE_MODE, write_file_atomically
from threadkeeper.inference.derived import build_layer
from threadkeeper.inference.model_files import ADAPTER_PATH, LAYER_GRAPH_PATH
from threadkeeper.inference.tensors import TensorFile
from training.layer_graph import build_layer_graph
from training.network import LORA_SCALE, Network


def write_adapter(network: Network, heads: dict[str, tuple[Tensor, Tensor]]) -> None:
    """Write the low-rank updates of `network`, times `LORA_SCALE`, and each task's (weight, bias) in `heads`."""
    tensors = {
        name: (tensor * (LORA_SCALE if name.endswith(".up") else 1)).half()
        for name, tensor in network.layers.state_dict(prefix="layers.").items()
    }
    for task, (weight, bias) in heads.items():
        tensors[f"{task}_head.weight"] = weight.half() if task == "embedding" else weight
        tensors[f"{task}_head.bias"] = bias
    content = safetensors.torch.save({name: tensor.detach().contiguous() for name, tensor in tensors.items()})
    write_file_atomically(str(ADAPTER_PATH), content, SHARED_FILE_MODE)


def write_layer_graph(base: TensorFile) -> None:
    """Write the graph, which takes the shapes of its initializers from `base` and none of their values."""
    write_file_atomically(str(LAYER_GRAPH_PATH), build_layer_graph(build_layer(base, None, 0)), SHARED_FILE_MODE)
