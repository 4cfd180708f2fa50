import json
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from huggingface_hub import constants

from edge_reid.core.errors import InputError, ModelError
from edge_reid.media.drawn import varied_crops
from edge_reid.models.timm_loading import load_timm
from edge_reid.train.start import load_start, load_teacher
from tests.timm_folders import as_timm_embeds, write_timm

CROPS = np.stack(varied_crops((64, 64), 3))


@pytest.mark.parametrize(
    ("kind", "cells"), [("cnn", (4, 4, 128)), ("vit", (4, 4, 48)), ("swin", (4, 4, 48)), ("old-cnn", (8, 8, 20))]
)
def test_a_teacher_embeds_as_timm_does_and_gives_a_map(tmp_path, kind, cells):
    name, model = write_timm(tmp_path / kind, kind)
    teacher, record = load_teacher(Path(name))
    vectors, maps = teacher.embeddings_and_maps(torch.tensor(CROPS))
    assert teacher.config.size == (64, 64) and maps.shape == (3, *cells)
    assert np.allclose(vectors, as_timm_embeds(model, CROPS), atol=1e-5)
    assert torch.allclose(teacher(torch.tensor(CROPS)), vectors, atol=1e-5)
    assert record.startswith(f"local-dir:{kind} ")


def test_a_checkpoint_teaches_too_and_a_timm_model_is_no_start():
    assert load_teacher("builtin")[1] == load_start("builtin")[1].embedding_space
    with pytest.raises(ModelError, match="--teacher"):
        load_start("timm:resnet18")


def test_the_space_follows_weights_size_and_preprocessing_and_nothing_else(tmp_path, monkeypatch):
    def space(name, size=None):
        return load_timm(name, size)[1].embedding_space

    name, _ = write_timm(tmp_path / "a", "vit")
    others = write_timm(tmp_path / "b", "vit", seed=1)[0], write_timm(tmp_path / "c", "vit", mean=[0.5] * 3)[0]
    first = space(name, (32, 48))
    assert len({first, space(name), *map(space, others)}) == 4
    interpolate = torch.nn.functional.interpolate  # another processor resamples the positions a little otherwise
    monkeypatch.setattr(torch.nn.functional, "interpolate", lambda *given, **named: interpolate(*given, **named) + 1e-6)
    assert space(f"local-dir:{shutil.copytree(tmp_path / 'a', tmp_path / 'moved')}", "32x48") == first


@pytest.mark.parametrize(("published", "used"), [(384, 384), (518, 224)])
def test_a_large_published_size_is_reduced(tmp_path, published, used):
    name, _ = write_timm(tmp_path, "old-cnn", input_size=[3, published, published])
    assert load_timm(name)[1].input_size == (used, used)


@pytest.mark.parametrize("size", [40, 16, 2048, "big", (64, 64, 3), 64.5, -64])
def test_a_size_that_cannot_be_used_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="the size"):
        load_timm(write_timm(tmp_path, "vit")[0], size)


def test_a_missing_weight_is_never_left_random(tmp_path):
    name, model = write_timm(tmp_path, "vit")
    weights = {key: value for key, value in model.state_dict().items() if "qkv" not in key}
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="do not fit"):
        load_timm(name)


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_of_tensors_loads_and_one_with_code_does_not(tmp_path):
    name, model = write_timm(tmp_path, "vit")
    space = load_timm(name)[1].embedding_space
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    assert load_timm(name)[1].embedding_space == space
    torch.save({**model.state_dict(), "extra": _Touches(tmp_path / "ran")}, tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match="could run code"):
        load_timm(name)
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder that is served as the hub's one repository, zoo/stripes."""
    folder = tmp_path / "hub"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            file = folder / self.path.rpartition("/")[2]
            missing = "RepoNotFound" if "/zoo/stripes/" not in self.path else "" if file.exists() else "EntryNotFound"
            content = b"" if missing else file.read_bytes()
            self.send_response(404 if missing else 200)
            headers = {"X-Error-Code": missing, "X-Repo-Commit": "a" * 40, "ETag": f"{file.stem}{len(content)}"}
            for header in {**headers, "Content-Length": len(content)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *message):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield folder
        server.shutdown()


def test_a_model_from_the_hub_has_its_folders_space_and_then_loads_offline(hub, monkeypatch):
    space = load_timm(write_timm(hub, "swin")[0])[1].embedding_space
    assert load_timm("hf-hub:zoo/stripes")[1].embedding_space == space
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_timm("hf-hub:zoo\\stripes")[1].provenance["timm"] == "hf-hub:zoo/stripes"
    with pytest.raises(ModelError, match="the hub cannot be reached"):
        load_timm("hf-hub:zoo/spots")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("timm:resnet81", "did you mean timm:resnet"),
        ("timm:resnet18.nonsense", "no pretrained model"),
        ("timm:", "no pretrained model"),
        ("timm:zoo/stripes", "write hf-hub:zoo/stripes"),
        ("hf-hub:zoo/spots", "no such model"),
        ("hf-hub:zoo/stripes", "lacks the config.json"),
        ("local-dir:nowhere", "config.json"),
    ],
)
def test_a_wrong_name_gives_one_line(hub, name, cause):
    with pytest.raises(ModelError, match=cause) as caught:
        load_timm(name)
    assert "\n" not in str(caught.value)


def test_a_model_that_needs_its_own_code_is_refused(hub):
    hub.mkdir()
    (hub / "config.json").write_text(json.dumps({"auto_map": {"AutoModel": "modeling.Net"}}))
    with pytest.raises(ModelError, match="code from a hub is never run"):
        load_timm("hf-hub:zoo/stripes")
