import numpy as np
import onnx
import pytest

import edge_reid
from edge_reid import Embedder, Gallery, Identifier
from edge_reid.core.errors import ExportError, InputError, ModelError
from edge_reid.export import export, pipeline
from edge_reid.export.calibration import measure_ranges
from edge_reid.export.graph import layers, probe
from edge_reid.gallery.space import reembed
from edge_reid.media.drawn import varied_crops
from edge_reid.models.timm_loading import load_timm
from tests.helpers import write_herd
from tests.timm_folders import as_timm_embeds, write_timm

CROPS = np.stack(varied_crops((64, 64), 3))
DINOV2 = "timm:vit_small_patch14_dinov2.lvd142m"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_herd(tmp_path_factory.mktemp("photos"), 4, 2, seed=0)


@pytest.fixture(scope="module")
def exports(tmp_path_factory, photos):
    """For each kind, timm's own model and its FP32 export."""
    folder = tmp_path_factory.mktemp("timm")
    made = {kind: write_timm(folder / kind, kind) for kind in ("cnn", "vit", "swin")}
    return {kind: (model, export(name, samples=photos, out=folder).path) for kind, (name, model) in made.items()}


@pytest.mark.parametrize("kind", ["cnn", "vit", "swin"])
def test_the_file_takes_pixels_and_embeds_as_timm_does(exports, kind):
    model, path = exports[kind]
    vectors, maps = Embedder(path).backend.run_with_maps(CROPS)
    assert np.allclose(vectors, as_timm_embeds(model, CROPS), atol=1e-4) and maps.shape[:3] == (3, 4, 4)
    assert path.name == f"{kind}.fp32.onnx" and path.parent.name.encode() not in path.read_bytes()


@pytest.mark.parametrize("kind", ["cnn", "vit", "swin"])
@pytest.mark.parametrize(("precision", "stored"), [("fp16", onnx.TensorProto.FLOAT16), ("int8", onnx.TensorProto.INT8)])
def test_lower_precisions_keep_the_space(exports, photos, kind, precision, stored):
    source = exports[kind][1]
    lower = export(source, "onnx", precision, samples=photos)
    assert lower.verified and Embedder(lower).info.embedding_space == Embedder(source).info.embedding_space
    matrices = [each for each in onnx.load(lower.path).graph.initializer if ".weight" in each.name and each.dims[1:]]
    assert np.mean([each.data_type == stored for each in matrices]) > 0.7


@pytest.mark.parametrize(("target", "module"), [("openvino", "openvino"), ("trt", "tensorrt_rtx")])
def test_the_other_targets(exports, photos, tmp_path, target, module):
    pytest.importorskip(module)
    exported = export(exports["vit"][1], target, "int8", samples=photos, out=tmp_path, max_batch=2)
    assert exported.path.exists() and exported.verifications[0].mean_cosine > 0.99


def test_int8_needs_photos_and_says_so_before_any_download(exports, tmp_path):
    for model in ("timm:never_looked_up", exports["cnn"][1]):
        with pytest.raises(ExportError, match="pass --samples"):
            export(model, precision="int8", out=tmp_path)
    with pytest.raises(InputError, match="8 or more photos, not 2"):
        export(exports["cnn"][1], precision="int8", samples=write_herd(tmp_path / "few", 1, 2, seed=0), out=tmp_path)
    assert not list(tmp_path.glob("*.onnx"))


def test_a_transformers_ranges_are_those_of_whole_crops(exports):
    graph = onnx.load(exports["vit"][1])
    layer = layers(graph)[1]
    ((tokens,),) = probe(graph, [layer.node.input[0]], CROPS[:1])
    assert np.allclose(measure_ranges(graph, CROPS[:1])[f"{layer.name}:input"], [tokens.min(), tokens.max()], atol=1e-3)


def test_a_file_that_a_back_end_cannot_load_is_not_kept(exports, photos, tmp_path, monkeypatch):
    def unknown_operator(graph, *settings):
        broken = onnx.ModelProto.FromString(graph.SerializeToString())
        broken.graph.node[0].op_type = "Unheard"
        return broken

    monkeypatch.setattr(pipeline, "_convert", unknown_operator)
    with pytest.raises(ExportError, match="cannot load the export, so no file was written"):
        export(exports["vit"][1], samples=photos, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_only_a_timm_model_takes_a_size(tmp_path):
    with pytest.raises(InputError, match="only a timm model"):
        export(size=128, out=tmp_path)


def test_a_gallery_moves_to_an_embedding_of_2048_values(exports, gallery, known):
    model = exports["cnn"][1]
    embedder = Embedder(model)
    assert embedder.info.embedding_dim == 2048 and list(embedder.info.costs) == ["backbone"]
    with Gallery(gallery) as opened:
        assert reembed(opened, embedder) == 32
    photo = next((known / "drawn-3").iterdir())
    with Identifier(gallery, model) as reid:
        assert reid.identify(photo).candidates[0].identity == "drawn-3"


def test_dinov2(photos, tmp_path, monkeypatch):
    try:
        _, info = load_timm(DINOV2, 56)
    except ModelError as error:
        pytest.skip(f"needs to download DINOv2: {error}")
    # The same on every machine: galleries that users have made depend on it.
    assert info.embedding_space == "cb704b8345d3e14e2ebcb885ff0b32c1"
    monkeypatch.chdir(tmp_path)
    exported = export(DINOV2, size=56, samples=photos)
    assert exported.path.name == "vit_small_patch14_dinov2.lvd142m-56x56.fp32.onnx" and exported.verified
    embedder = Embedder(exported)
    assert embedder.info.embedding_space == info.embedding_space and embedder.info.embedding_dim == 384
    edge_reid.enroll("herd.db", photos, model=exported)
    with Identifier("herd.db", exported) as reid:
        assert reid.identify(next((photos / "drawn-2").iterdir())).candidates[0].identity == "drawn-2"
