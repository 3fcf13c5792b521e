"""The U-Net in floats, and its conversion to the integer layers that the package runs."""

from itertools import pairwise

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from gpufeat.prepare.network_input import CHANNELS, SIDE, SKIN_PERCENTILE, network_input

# Each 3×3 convolution's channels and stride, and the earlier layer whose output is added to its
# enlarged input. The last layer's channels are the logits of a cell's 4×4 thumbnail pixels.
LAYERS = (
    *((32, 1, -1), (32, 2, -1), (32, 1, -1), (64, 2, -1), (64, 1, -1)),
    *((64, 2, -1), (64, 1, -1), (64, 1, -1), (64, 1, -1)),
    *((48, 1, 4), (32, 1, -1), (32, 1, 2), (32, 1, -1), (16, 1, 0), (16, 1, -1)),
)
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.012, 0.004, 0.03
INPUT_UNIT, LOGIT_UNIT = 1 / 32, 1 / 16  # what one integer step stands for
UNCLIPPED = 0.9999  # the share of a layer's outputs that must fit in a byte


def cells_of(pictures: NDArray[np.uint8], views: NDArray[np.bool_]) -> NDArray[np.int8]:
    """The network's input, from (n, T, T, 3) thumbnails and their fields of view."""
    halved = [cv2.resize(each, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for each in pictures]
    return network_input(
        np.moveaxis(halved, -1, 0).copy(), views[:, ::2, ::2].copy(), SKIN_PERCENTILE
    )


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [CHANNELS, *(width for width, _, _ in LAYERS)]
        # As matrices, which is how the Muon optimiser takes them.
        self.kernels = nn.ParameterList(
            torch.randn(outputs, 9 * inputs) / (9 * inputs) ** 0.5
            for inputs, outputs in pairwise(widths)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for width in widths[1:-1])
        self.bias = nn.Parameter(torch.zeros(widths[-1]))

    def outputs(self, cells: NDArray[np.int8]) -> list[Tensor]:
        """Of every layer."""
        features, outputs = torch.from_numpy(cells).permute(0, 3, 1, 2) * INPUT_UNIT, []
        for index, (width, stride, skip) in enumerate(LAYERS):
            if skip >= 0:
                features = outputs[skip] + functional.interpolate(features, scale_factor=2)
            kernel = self.kernels[index].view(width, 3, 3, -1).permute(0, 3, 1, 2)
            is_last = index == len(self.norms)
            features = functional.conv2d(
                features, kernel, self.bias if is_last else None, stride, 1
            )
            if not is_last:
                features = self.norms[index](features).relu_()
            outputs.append(features)
        return outputs

    def forward(self, pictures: NDArray[np.uint8], views: NDArray[np.bool_]) -> Tensor:
        """(n, CELLS, CELLS, 16) logits."""
        return self.outputs(cells_of(pictures, views))[-1].permute(0, 2, 3, 1)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return [
            torch.optim.Muon(self.kernels, MUON_RATE, WEIGHT_DECAY),
            torch.optim.Adam([*self.norms.parameters(), self.bias], ADAM_RATE),
        ]


@torch.no_grad()
def quantised(model: UNet, cells: NDArray[np.int8]) -> dict[str, NDArray]:
    """The arrays of the weights file. `cells` are inputs that show each layer's range."""
    outputs = model.eval().outputs(cells)
    units = [_unit(output) for output in outputs[:-1]] + [LOGIT_UNIT]
    for index, (_, _, skip) in enumerate(LAYERS):
        if skip >= 0:  # what is added must be in one unit
            total = outputs[skip] + functional.interpolate(outputs[index - 1], scale_factor=2)
            units[skip] = units[index - 1] = _unit(total)
    arrays = {"plan": np.array([(stride, skip) for _, stride, skip in LAYERS])}
    for index, (before, after) in enumerate(pairwise([INPUT_UNIT, *units])):
        kernel, bias = model.kernels[index], model.bias
        if index < len(model.norms):
            norm = model.norms[index]
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            kernel, bias = kernel * gain[:, None], norm.bias - gain * norm.running_mean
        kernel, bias = kernel.double().numpy() * before / after, bias.double().numpy() / after
        shifts = np.floor(np.log2(127 / np.abs(kernel).max(axis=1))).clip(0, 16)
        weights = np.rint(kernel * 2 ** shifts[:, None]).reshape(len(kernel), 3, 3, -1)
        arrays[f"weights_{index}"] = weights.astype(np.int8)
        arrays[f"biases_{index}"] = np.rint((bias + 0.5) * 2**shifts).astype(np.int32)
        arrays[f"shifts_{index}"] = shifts.astype(np.int32)
    return arrays


def _unit(output: Tensor) -> float:
    return float(np.quantile(output.numpy(), UNCLIPPED)) / 127
