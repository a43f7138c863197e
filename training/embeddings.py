"""Fit the linear head that turns the mean hidden state into an embedding for retrieval."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from threadkeeper.inference.architecture import EMBEDDING_LAYER_COUNT, HIDDEN_SIZE
from threadkeeper.inference.tokenizer import Tokenizer
from training.examples import Example, list_related_pairs
from training.network import Network
from training.optimization import map_batches

_EIGENVALUE_FLOOR = 0.1  # As a share of the mean eigenvalue.
_TEMPERATURE = 0.07
_LEARNING_RATE = 1e-3
_STEP_COUNT = 100
_BATCH_SIZE = 512


def fit_embedding_head(
    network: Network, tokenizer: Tokenizer, examples: Sequence[Example], pair_count: int
) -> tuple[Tensor, Tensor]:
    """Return the weight and the bias of the head, fitted on `pair_count` related pairs, all queries and updates."""
    pairs = list_related_pairs(examples)
    pairs = random.Random(0).sample(pairs, min(pair_count, len(pairs)))
    pairs += [(e.texts[0], e.texts[1].removeprefix(e.prefix)) for e in examples if e.prefix and not e.is_negative]
    features = compute_features(network, tokenizer, [text for pair in pairs for text in pair])
    return fit_projection(features[0::2], features[1::2])


def compute_features(network: Network, tokenizer: Tokenizer, texts: Sequence[str]) -> Tensor:
    """Return the input of the head for each text."""
    examples = [Example("durability", (text,), tuple(tokenizer.encode_text(text)), (), "", False) for text in texts]
    rows = map_batches(
        lambda batch: network.compute_token_mean([e.token_ids for e in batch], EMBEDDING_LAYER_COUNT), examples
    )
    return torch.stack(rows)


def fit_projection(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Whiten the features, then train a residual map with InfoNCE so that row i of `first` finds row i of `second`."""
    features = torch.cat([first, second])
    mean = features.mean(0)
    eigenvalues, eigenvectors = torch.linalg.eigh(features.T.cov())
    whitening = eigenvectors / (eigenvalues + _EIGENVALUE_FLOOR * eigenvalues.mean()).sqrt()
    whitened = [(rows - mean) @ whitening for rows in (first, second)]
    projection = torch.eye(HIDDEN_SIZE, requires_grad=True)
    optimizer = torch.optim.Adam([projection], _LEARNING_RATE)
    generator = torch.Generator().manual_seed(0)
    for _ in range(_STEP_COUNT):
        indexes = torch.randperm(len(first), generator=generator)[:_BATCH_SIZE]
        queries, candidates = (functional.normalize(rows[indexes] @ projection) for rows in whitened)
        logits, targets = queries @ candidates.T / _TEMPERATURE, torch.arange(len(indexes))
        optimizer.zero_grad()
        (functional.cross_entropy(logits, targets) + functional.cross_entropy(logits.T, targets)).backward()
        optimizer.step()
    weight = (whitening @ projection.detach()).T
    return weight, -weight @ mean
