"""LazySlide from a file to the bundled encoder's features of 256 px tiles at 1 µm/px. It runs among the peers."""

import argparse
import json
import time
from pathlib import Path

import lazyslide
import timm
import torch
from safetensors.torch import load_file
from torchvision.transforms import v2
from wsidata import open_wsi

WEIGHTS = Path(__file__).parents[1] / "napari_glioma" / "model" / "bundled" / "encoder.safetensors"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=("defaults", "tuned"))
    parser.add_argument("slide")
    parser.add_argument("device")
    parser.add_argument("precision")
    arguments = parser.parse_args()
    resnet = timm.create_model("resnet18", layers=(1, 1, 1, 1), features_only=True, out_indices=(3,))
    resnet.load_state_dict({name.removeprefix("network."): each for name, each in load_file(WEIGHTS).items()})
    resnet.register_forward_hook(lambda _module, _tiles, maps: maps[0].mean((2, 3)))
    network = torch.nn.Sequential(resnet).eval()
    # Its own transform would shrink the tiles to 224 px, and they would no longer be the same tiles.
    transform = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.25] * 3)])
    options = {"transform": transform, "device": None if arguments.device == "auto" else arguments.device}
    if arguments.mode == "tuned":
        on_gpu = torch.cuda.is_available() and arguments.device != "cpu"
        network.to(memory_format=torch.channels_last)
        network.register_forward_hook(lambda _module, _tiles, features: features.float())  # It cannot store bf16.
        options |= {
            "amp": arguments.precision == "auto" and (on_gpu or torch.cpu.get_capabilities().get("avx512_bf16", False)),
            "autocast_dtype": torch.bfloat16,
            "batch_size": 256 if on_gpu else 4,
            "num_workers": 8 if on_gpu else 0,
        }
    began = time.perf_counter()
    slide = open_wsi(arguments.slide)
    lazyslide.pp.find_tissues(slide)
    lazyslide.pp.tile_tissues(slide, 256, mpp=1.0)
    tiles = len(lazyslide.tl.feature_extraction(slide, network, return_features=True, pbar=False, **options))
    seconds = time.perf_counter() - began
    print(json.dumps({"tiles": tiles, "seconds": seconds, "tiles_per_s": tiles / seconds}))


if __name__ == "__main__":
    main()
