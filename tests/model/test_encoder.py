from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file
from skimage.color import rgb_from_hed

from napari_glioma.core.errors import GliomaError
from napari_glioma.inference import devices
from napari_glioma.inference.devices import choose_device, choose_precision, list_devices
from napari_glioma.model import encoder as encoders
from napari_glioma.model.card import EncoderCard
from napari_glioma.model.encoder import Encoder, pretrained_encoder
from napari_glioma.model.fusion import optimised
from napari_glioma.model.runner import Runner
from napari_glioma.model.stains import optical_density, separate_stains, stain_vectors
from napari_glioma.model.winograd import WinogradConvolution, suits
from tests.models import write_encoder

WINDOWS = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
CPU = torch.device("cpu")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def test_a_fields_features_are_the_mean_of_timms_map_over_it(trained):
    reference = timm.create_model("test_resnet").eval()
    reference.load_state_dict(load_file(trained / "encoder" / "model.safetensors"))
    with torch.no_grad():
        x = (torch.from_numpy(WINDOWS).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
        shallow, deep = reference.forward_intermediates(x, indices=[1, 2], intermediates_only=True)
    features = Runner(pretrained_encoder(str(trained / "encoder"), (1, 2)), CPU, torch.float32)(WINDOWS, 2)
    top_right = torch.cat([shallow[:, :, :8, 8:].mean((2, 3)), deep[:, :, :4, 4:].mean((2, 3))], 1)
    assert np.allclose(features[:, 0, 1], top_right, atol=1e-4)


@pytest.mark.parametrize(("name", "stages"), [("resnet34", (-2,)), ("resnet18", (0, 2, 4)), ("resnet18", (1,))])
def test_the_plain_resnets_are_timms_in_weights_and_maps(tmp_path, name, stages):
    reference = timm.create_model(name, features_only=True, out_indices=stages, zero_init_last=False)
    x = torch.randn(2, 3, 64, 64)
    reference(x)  # In training mode, so that the running means are not zero.
    save_file(reference.state_dict(), weights := tmp_path / "weights.safetensors")
    card = EncoderCard(architecture=name, stages=stages, hub=None, sha256="", mean=(0, 0, 0), std=(1, 1, 1))
    encoder = Encoder(card, weights)
    assert encoder.network.state_dict().keys() == reference.state_dict().keys()
    assert encoder.features == sum(reference.feature_info.channels())
    for ours, theirs in zip(encoder.network(x), reference.eval()(x), strict=True):
        assert torch.allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [
        ("resnet18", {}),
        ("densenet121", {}),
        ("test_efficientnet", {}),
        ("test_convnext", {}),
        ("test_byobnet", {}),
        ("test_vit", {}),
        ("vit_tiny_patch16_224", {"depth": 2, "patch_size": 14, "img_size": 112, "init_values": 0.1}),
        ("swin_tiny_patch4_window7_224", {"embed_dim": 24}),
    ],
)
def test_the_fast_path_is_the_same_network(tmp_path, architecture, arguments):
    encoder = pretrained_encoder(str(write_encoder(tmp_path / "e", architecture, **arguments)), (-2,))
    with torch.no_grad():
        for module in encoder.modules():
            if isinstance(module, torch.nn.BatchNorm2d):  # Some start at zero, which would hide their branch.
                module.weight.uniform_(0.5, 1)
                module.running_mean.normal_(0, 0.1)
        expected = encoder(torch.from_numpy(WINDOWS), 2).numpy()
    assert expected.shape == (3, 2, 2, encoder.features)
    assert np.allclose(Runner(encoder, CPU, torch.float32)(WINDOWS, 2), expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("architecture", ["resnet18", "resnet26", "vgg11"])
def test_the_fast_path_takes_maps_of_any_size(architecture):
    torch.manual_seed(0)
    network = timm.create_model(architecture, features_only=True).eval()
    x = torch.randn(2, 3, 72, 88).contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.weight.uniform_(0.5, 1)
    fast = optimised(network, CPU, torch.float32)
    with torch.inference_mode():
        for ours, theirs in zip(fast(x), network(x), strict=True):
            assert torch.allclose(ours, theirs, atol=1e-4 * theirs.abs().max())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("size", [(1, 1), (2, 5), (7, 8), (16, 16)])
def test_the_quick_relu_and_pooling_are_exact(dtype, size):
    network = torch.nn.Sequential(torch.nn.BatchNorm2d(3), torch.nn.ReLU(), torch.nn.MaxPool2d(3, 2, 1)).eval()
    x = torch.randn(2, 3, *size, generator=torch.Generator().manual_seed(0)).to(dtype)
    with torch.inference_mode():
        assert torch.equal(optimised(network, CPU, dtype)(x), network.to(dtype)(x))


@pytest.mark.parametrize("seed", range(12))
def test_winograds_convolution_is_the_direct_one_in_any_number_of_threads(seed):
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    convolution = torch.nn.Conv2d(64, 64, 3, padding=1, bias=seed % 2 == 0)
    assert suits(convolution)
    relu = seed % 3 > 0
    fast = torch.inference_mode()(WinogradConvolution(convolution, relu))
    inputs = [torch.randn(random.integers(1, 6), 64, *random.integers(1, 70, 2)) for _ in range(4)]
    shortcuts = [None, None, *map(torch.randn_like, inputs[2:])]
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(fast, inputs, shortcuts))
    convolution.double()
    for x, shortcut, y in zip(inputs, shortcuts, outputs, strict=True):
        expected = convolution(x.double()) + (0 if shortcut is None else shortcut)
        assert torch.allclose(y.double(), expected.relu() if relu else expected, atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [{"stride": 2}, {"dilation": 2}, {"padding": 0}, {"groups": 2}, {"out_channels": 128}, {"dtype": torch.bfloat16}],
)
def test_other_convolutions_are_left_direct(change):
    assert not suits(
        torch.nn.Conv2d(**{"in_channels": 64, "out_channels": 64, "kernel_size": 3, "padding": 1} | change)
    )


def test_preparing_an_encoder_leaves_other_threads_networks_alone():
    other, answers = torch.nn.ReLU(), []

    class Interrupted(torch.nn.Module):
        def forward(self, x):
            with ThreadPoolExecutor(1) as pool:
                answers.append(pool.submit(other, torch.tensor(-1.0)).result())
            return x

    optimised(Interrupted(), CPU, torch.float32)
    assert answers == [0]


def test_the_automatic_gpu_stays_the_same_once_it_is_in_use(monkeypatch):
    free = [5, 8, 7]
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(free))
    monkeypatch.setattr(devices, "_free_bytes", free.__getitem__)
    monkeypatch.setattr(devices, "_roomiest_gpu", cache(devices._roomiest_gpu.__wrapped__))
    first = choose_device("auto")
    free[1] = 2
    assert first == choose_device("auto") == torch.device("cuda:1")


def test_running_out_of_memory_halves_the_batch(tiny_model, monkeypatch):
    runner = Runner(tiny_model.encoder, CPU, torch.float32)
    expected, forward, room = runner(WINDOWS, 2), Encoder.forward, 1

    def cramped(self, windows, fields):
        if len(windows) > room:
            raise torch.OutOfMemoryError
        return forward(self, windows, fields)

    monkeypatch.setattr(Encoder, "forward", cramped)
    assert np.allclose(runner(WINDOWS, 2), expected, atol=1e-5)
    room = 0
    with pytest.raises(GliomaError, match="out of memory"):
        runner(WINDOWS, 2)


def test_devices_and_precisions_are_checked():
    assert [device.key for device in list_devices()][:2] == ["auto", "cpu"]
    assert choose_precision(CPU, "fp32") is torch.float32
    with pytest.raises(GliomaError, match="Choose one of"):
        choose_device("cuda:99")


def test_an_encoder_that_cannot_be_fetched_says_how_to_bring_it_in(monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(encoders, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(encoders, "hf_hub_download", offline)
    with pytest.raises(GliomaError, match="hf download timm/resnet18"):
        pretrained_encoder("resnet18.a1_in1k", (3,))
    with pytest.raises(GliomaError, match="Give a timm name"):
        pretrained_encoder("no_such_network", (3,))


@needs_cuda
@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_gpu_gives_the_cpus_features(tiny_model, precision):
    expected = tiny_model.runner("cpu", "fp32")(WINDOWS, 2)
    assert np.allclose(tiny_model.runner("cuda", precision)(WINDOWS, 2), expected, atol=0.02 * np.abs(expected).max())


@needs_cuda
def test_only_the_chosen_gpu_is_touched(tiny_model):
    last = torch.cuda.device_count() - 1
    before = [torch.cuda.memory_reserved(index) for index in range(last)]
    assert "GB free" in list_devices()[2].label
    tiny_model.runner(f"cuda:{last}")(WINDOWS, 2)
    assert [torch.cuda.memory_reserved(index) for index in range(last)] == before


def stained(strengths):
    stains = rgb_from_hed[:2] / np.linalg.norm(rgb_from_hed[:2], axis=1, keepdims=True)
    rng = np.random.default_rng(0)
    amounts = rng.uniform(0.3, 1, (64, 64, 2)) * rng.integers(0, 2, (64, 64, 2))
    return (256 * np.exp(-amounts * strengths @ stains) - 0.5).astype(np.uint8), stains, amounts


def test_macenkos_method_finds_the_stains_that_were_mixed():
    pixels, stains, _ = stained([1.5, 1])
    density = optical_density(pixels).reshape(-1, 3)
    assert np.allclose(stain_vectors(density[density.max(1) > 0.15])[:2], stains, atol=0.03)


def test_normalised_stains_do_not_depend_on_their_strength():
    (weak, _, amounts), (strong, _, _) = stained([0.8, 1.2]), stained([1.8, 0.6])
    assert np.abs(separate_stains(weak).astype(int) - separate_stains(strong)).mean() < 3
    assert np.allclose(separate_stains(weak)[..., :2], 255 * np.exp(-2 * amounts), atol=12)
