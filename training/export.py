"""Write the files that the package ships: the adapter and the graph of a layer."""

import safetensors.torch
from torch import Tensor

from threadkeeper.core.atomic_files import SHARED_FILE_MODE, write_file_atomically
from threadkeeper.inference.derived import build_layer
from threadkeeper.inference.model_files import ADAPTER_PATH, LAYER_GRAPH_PATH
from threadkeeper.inference.tensors import TensorFile
from training.layer_graph import build_layer_graph
from training.network import LORA_SCALE, Network


def write_adapter(network: Network, embedding_head: tuple[Tensor, Tensor]) -> None:
    """Write the parameters of `network`, with `LORA_SCALE` folded in, and the weight and the bias `embedding_head`."""
    tensors = {
        name: tensor * (LORA_SCALE if name.endswith(".up") else 1) for name, tensor in network.state_dict().items()
    }
    tensors["embedding_head.weight"], tensors["embedding_head.bias"] = embedding_head
    content = safetensors.torch.save({name: tensor.half().contiguous() for name, tensor in tensors.items()})
    write_file_atomically(str(ADAPTER_PATH), content, SHARED_FILE_MODE)


def write_layer_graph(base: TensorFile) -> None:
    """Write the graph, which takes the shapes of its initializers from `base` and none of their values."""
    write_file_atomically(str(LAYER_GRAPH_PATH), build_layer_graph(build_layer(base, None, 0)), SHARED_FILE_MODE)
