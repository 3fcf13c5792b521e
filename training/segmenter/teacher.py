"""A large network that outlines the archives without masks, for the small one to learn from."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from transformers import ResNetBackbone

from gpufeat.backends.stack import THUMBNAIL

BACKBONE = "microsoft/resnet-18"  # pretrained on ImageNet
IMAGENET_MEAN, IMAGENET_SD = np.float32([124, 116, 104]), 58
DECODER_WIDTHS = (128, 96, 64, 32)  # from the coarsest scale to the finest
BACKBONE_RATE, DECODER_RATE, WEIGHT_DECAY = 0.0004, 0.002, 0.05
MIRRORINGS = ((), (1,), (2,), (1, 2))  # axes of a stack


class Teacher(nn.Module):
    """A U-Net on whole thumbnails, with logits in the order of the small network's."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ResNetBackbone.from_pretrained(BACKBONE, out_indices=[1, 2, 3, 4])
        coarser = (0, *DECODER_WIDTHS[:-1])
        self.decoder = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(below + beside, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(inplace=True),
            )
            for below, beside, width in zip(
                coarser, self.backbone.channels[::-1], DECODER_WIDTHS, strict=True
            )
        )
        self.decoder[-1].append(nn.Conv2d(DECODER_WIDTHS[-1], 16, 3, padding=1))
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: NDArray[np.uint8], _views: object = None) -> Tensor:
        colours = torch.from_numpy((pictures - IMAGENET_MEAN) / IMAGENET_SD).permute(0, 3, 1, 2)
        *finer, features = self.backbone(colours).feature_maps
        features = self.decoder[0](features)
        for block, beside in zip(self.decoder[1:], finer[::-1], strict=True):
            enlarged = functional.interpolate(features, scale_factor=2)
            features = block(torch.cat([enlarged, beside], dim=1))
        return features.permute(0, 2, 3, 1)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return [
            torch.optim.AdamW(part.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True)
            for part, rate in ((self.backbone, BACKBONE_RATE), (self.decoder, DECODER_RATE))
        ]

    @torch.no_grad()
    @torch.autocast("cpu", torch.bfloat16)
    def chances(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """That each pixel is lesion, as the mean over the mirror images."""
        total = np.zeros(pictures.shape[:3], np.float32)
        for axes in MIRRORINGS:
            cells = self.eval()(np.flip(pictures, axes).copy()).float().sigmoid()
            stack = cells.unflatten(3, (4, 4)).swapaxes(2, 3).reshape(-1, THUMBNAIL, THUMBNAIL)
            total += np.flip(stack.numpy(), axes)
        return total / len(MIRRORINGS)
