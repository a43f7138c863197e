"""Calibrate the heads on held-out examples, so that a threshold keeps its meaning from one adapter to the next."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.examples import Example


def calibrate_head(head: nn.Linear, examples: Sequence[Example], logits: Tensor) -> Tensor:
    """Fold into `head` the temperature and the class offsets that fit `examples` best, and return the new `logits`.

    `logits` has a row for each example. If it has one column more than `head` has outputs, the first is constant.
    """
    targets = torch.tensor([example.target for example in examples])
    scale = torch.ones((), requires_grad=True)
    offsets = torch.zeros(head.out_features, requires_grad=True)
    optimizer = torch.optim.LBFGS([scale, offsets], max_iter=100, line_search_fn="strong_wolfe")

    def transform_logits() -> Tensor:
        return logits * scale + functional.pad(offsets, (logits.shape[1] - len(offsets), 0))

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        loss = functional.cross_entropy(transform_logits(), targets)
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    with torch.no_grad():
        head.weight.mul_(scale)
        head.bias.mul_(scale).add_(offsets)
        return transform_logits()
