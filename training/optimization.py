"""The training loop and batched prediction, with one single-threaded batch on each core."""

import itertools
import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from threadkeeper.inference.architecture import DURABILITY_LAYER_COUNT
from training.examples import Errors, Example
from training.network import Network
from training.sampling import generate_epochs

_BATCH_TOKEN_COUNT = 280
_BATCHES_PER_STEP = 4
_LOSS_DIVISOR = 24  # The typical number of examples in a step.
_THREAD_COUNT = 2
_RIDGE_PENALTY = 1.0
_HEAD_INITIALIZATION_EXAMPLE_COUNT = 900
_LEARNING_RATE = 6e-4
_WARMUP_STEP_COUNT = 30
_DECAY_SHARE = 0.25  # In this last part of the steps, the learning rate falls linearly to zero.
_CHECKPOINT_INTERVAL = 20

_logger = logging.getLogger(__name__)


def predict_logits(network: Network, examples: Sequence[Example]) -> list[Tensor]:
    """Return the logits of each example."""
    return map_batches(lambda batch: _compute_logits(network, batch), examples)


def map_batches(compute_rows: Callable[[Sequence[Example]], Tensor], examples: Sequence[Example]) -> list[Tensor]:
    """Apply `compute_rows` to batches of `examples` without gradients, and return each example's row."""
    batches = _build_batches(list(dict.fromkeys(examples)))
    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        outputs = pool.map(torch.no_grad(compute_rows), batches)
        rows = dict(zip(itertools.chain(*batches), itertools.chain(*outputs), strict=True))
    return [rows[example] for example in examples]


def _initialize_durability_head(network: Network, examples: Sequence[Example]) -> None:
    """Fit the head to the frozen encoder by ridge regression.

    The features are small, so a head that starts at zero passes almost no gradient to the adapter for a whole epoch.
    """
    features = torch.stack(
        map_batches(
            lambda batch: network.compute_token_mean([example.token_ids for example in batch], DURABILITY_LAYER_COUNT),
            examples,
        )
    )
    labels = torch.tensor([example.target[1] for example in examples])
    covariance = features.T.cov()
    regularized = covariance + _RIDGE_PENALTY * covariance.diag().diag()
    slope = torch.linalg.solve(regularized, (features - features.mean(0)).T @ labels / len(labels))
    weight = slope / labels.var()  # The derivative of the logit at the mean label.
    bias = labels.mean().logit() - weight @ features.mean(0)
    network.durability_head.load_state_dict({"weight": weight[None], "bias": bias[None]})


def train_network(network: Network, examples: Sequence[Example], step_count: int, checkpoint_path: Path) -> None:
    """Train up to step `step_count`, resuming from `checkpoint_path` if an earlier run left it.

    The checkpoint has each example's prediction error when it was last drawn, which identifies the hard ones at no
    cost, and those of a label file that was added since.
    """
    parameters = list(network.parameters())
    optimizer = _build_optimizer(network)
    state: dict[str, Any] = {"step": 0, "errors": {}}
    if checkpoint_path.exists():
        state = torch.load(checkpoint_path)
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])
    else:
        passages = [example for example in examples if example.task == "durability"]
        _initialize_durability_head(network, random.Random(0).sample(passages, _HEAD_INITIALIZATION_EXAMPLE_COUNT))
    errors: Errors = state["errors"]

    def compute_gradients(batch: list[Example]) -> tuple[float, tuple[Tensor, ...]]:
        targets = torch.tensor([example.target for example in batch])
        log_probabilities = _compute_logits(network, batch).log_softmax(1)
        distances = (log_probabilities.detach().exp() - targets).abs().sum(1) / 2
        errors.update(zip((example.texts for example in batch), distances.tolist(), strict=True))
        loss = -(targets * log_probabilities).sum() / _LOSS_DIVISOR
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        # Clipped for each batch, because the relation task's gradients would otherwise dominate the other task's.
        factor = 1 / max(1.0, float(torch.nn.utils.get_total_norm(gradients)))
        return loss.item(), tuple(gradient * factor for gradient in gradients)

    steps = zip(
        range(state["step"] + 1, step_count + 1), _generate_steps(generate_epochs(examples, errors)), strict=False
    )
    loss_sum = 0.0
    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        for step, batches in steps:
            losses, gradients = zip(*pool.map(compute_gradients, batches), strict=True)
            for parameter, first, *others in zip(parameters, *gradients, strict=True):
                parameter.grad = sum(others, first).contiguous()
            rate = _LEARNING_RATE * min(step / _WARMUP_STEP_COUNT, 1, (1 - step / step_count) / _DECAY_SHARE)
            for group in optimizer.param_groups:
                group["lr"] = group["share"] * rate
            optimizer.step()
            loss_sum += sum(losses)
            if step % _CHECKPOINT_INTERVAL == 0 or step == step_count:
                _logger.info("step %d of %d: loss %.3f", step, step_count, loss_sum / _CHECKPOINT_INTERVAL)
                loss_sum = 0.0
                state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
                torch.save(state | {"step": step, "errors": errors}, checkpoint_path.with_suffix(".partial"))
                checkpoint_path.with_suffix(".partial").replace(checkpoint_path)


def _build_optimizer(network: Network) -> torch.optim.Optimizer:
    groups = [
        {"params": [*network.layers.parameters(), *network.durability_head.parameters()], "share": 1.0},
        {"params": network.relation_head.parameters(), "share": 0.3},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _generate_steps(epochs: Iterable[Sequence[Example]]) -> Iterator[tuple[list[Example], ...]]:
    generator = random.Random(0)
    for examples in epochs:
        batches = _build_batches(examples)
        generator.shuffle(batches)
        _logger.info("epoch: %d examples, %d steps", len(examples), len(batches) // _BATCHES_PER_STEP)
        yield from itertools.batched(batches, _BATCHES_PER_STEP, strict=False)


def _build_batches(examples: Sequence[Example]) -> list[list[Example]]:
    """Group examples of one task and nearly one length, so that little is spent on padding."""
    batches: list[list[Example]] = []
    for example in sorted(examples, key=lambda example: (example.task, len(example.token_ids))):
        batch = batches[-1] if batches else []
        if batch and batch[0].task == example.task and (len(batch) + 1) * len(example.token_ids) <= _BATCH_TOKEN_COUNT:
            batch.append(example)
        else:
            batches.append([example])
    return batches


def _compute_logits(network: Network, batch: Sequence[Example]) -> Tensor:
    compute = network.compute_durability_logits if batch[0].task == "durability" else network.compute_relation_logits
    return compute([example.token_ids for example in batch])
