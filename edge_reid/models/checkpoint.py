"""Checkpoints: a network's tensors and its `ModelInfo`, in one safetensors file."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from edge_reid.core.errors import ModelError
from edge_reid.core.files import staged
from edge_reid.core.model_info import METADATA_KEY, ModelInfo
from edge_reid.models.config import NetworkConfig
from edge_reid.models.network import Network


def describe(network: Network) -> ModelInfo:
    """The embedding space is a hash of the weights, so any further training gives a new one."""
    digest = hashlib.sha256(repr(network.config.size).encode())
    for name, tensor in sorted(network.state_dict().items()):
        digest.update(name.encode() + tensor.cpu().numpy().tobytes())
    config = network.config
    return ModelInfo(digest.hexdigest()[:32], config.size, config.embedding_dim, network=asdict(config))


def write_tensors(tensors: dict[str, Tensor], metadata: str, path: Path) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with staged(path) as draft:
        draft.write_bytes(safetensors.torch.save(plain, {METADATA_KEY: metadata}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], str]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, (file.metadata() or {}).get(METADATA_KEY, "")
    except (OSError, safetensors.SafetensorError) as error:
        raise ModelError(f"{path} is truncated or is not a safetensors file ({error})") from None


def save(network: Network, info: ModelInfo, path: Path) -> None:
    write_tensors(network.state_dict(), info.to_json(), path)


def load(path: Path) -> tuple[Network, ModelInfo]:
    tensors, metadata = read_tensors(path)
    info = ModelInfo.from_json(metadata, path)
    return assemble(info, tensors, path), info


def assemble(info: ModelInfo, tensors: dict[str, Tensor], source: Path) -> Network:
    try:
        with torch.random.fork_rng(devices=[]):
            network = Network(msgspec.convert(info.network, NetworkConfig))
        blank = network.state_dict()
        # The built-in master is an ONNX graph, which has other constants too, and lacks BatchNorm's counters.
        counters = {name: value for name, value in blank.items() if name.endswith("batches_tracked")}
        stored = {name: tensors[name] for name in blank if name in tensors}
        network.load_state_dict(counters | stored)
    except (RuntimeError, msgspec.ValidationError):
        raise ModelError(f"{source} does not hold the tensors of the network that it describes") from None
    return network.eval()
