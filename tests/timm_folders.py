"""Small timm models with random weights, saved as the hub holds one."""

import json

import safetensors.torch
import timm
import torch

MEAN, DEVIATION = (0.6, 0.5, 0.3), (0.2, 0.3, 0.4)
_SHAPES = {
    # Grouped convolutions, and an embedding of 2,048 values.
    "cnn": ("resnet50", {"layers": [1] * 4, "channels": [16, 16, 32, 512], "cardinality": 4, "base_width": 4}),
    "old-cnn": ("densenet121", {"block_config": [1, 1], "growth_rate": 8}),
    "vit": ("vit_tiny_patch16_224", {"embed_dim": 48, "depth": 1, "reg_tokens": 2, "img_size": 64}),
    "swin": (
        "swin_tiny_patch4_window7_224",
        {"embed_dim": 12, "depths": [2, 1, 1, 1], "num_heads": [1] * 4, "window_size": 4, "img_size": 64},
    ),
}


def write_timm(folder, kind, seed=0, **settings):
    """Returns the name that edge-reid takes, and the model."""
    architecture, arguments = _SHAPES[kind]
    torch.manual_seed(seed)
    model = timm.create_model(architecture, num_classes=3, **arguments).eval()
    for parameter in model.parameters():  # a new ResNet's blocks are all zeros
        parameter.data += 0.02 * torch.randn_like(parameter)
    own = {"input_size": [3, 64, 64], "mean": MEAN, "std": DEVIATION, "fixed_input_size": "img_size" in arguments}
    own |= {"classifier": model.pretrained_cfg["classifier"], **settings}
    config = {"architecture": architecture, "num_classes": 3, "model_args": arguments, "pretrained_cfg": own}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    safetensors.torch.save_file(model.state_dict(), folder / "model.safetensors")
    return f"local-dir:{folder}", model


def as_timm_embeds(model, crops):
    planes = torch.tensor(crops).permute(0, 3, 1, 2) / 255
    planes = (planes - torch.tensor(MEAN).view(3, 1, 1)) / torch.tensor(DEVIATION).view(3, 1, 1)
    model.reset_classifier(0)
    with torch.no_grad():
        return torch.nn.functional.normalize(model(planes)).numpy()
