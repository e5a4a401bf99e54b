"""Tensors, meshes and files."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import model
import tilewright as tw

MESH = tw.MeshShape(2, 4)


def test_defaults_follow_the_source(values):
    tensor = tw.from_numpy(values.astype(ml_dtypes.bfloat16))
    assert (tensor.dtype, tensor.layout) == (tw.bfloat16, tw.ROW_MAJOR_LAYOUT)
    assert tensor.to_numpy().tobytes() == values.astype(ml_dtypes.bfloat16).tobytes()
    packed = tw.from_numpy(values, tw.bfloat4_b)
    assert (packed.layout, packed.shape, packed.padded_shape) == (
        tw.TILE_LAYOUT,
        [2, 48, 80],
        [2, 64, 96],
    )
    assert tw.to_numpy(packed).dtype == np.float32


def test_tile_and_pad_value(values):
    tensor = tw.from_numpy(values, layout=tw.TILE_LAYOUT, tile=tw.Tile([16, 32], True), pad_value=7)
    spec = {"dtype": "float32", "layout": "tile", "tile": [16, 32], "transpose_tile": True}
    assert tensor.data.tobytes() == model.pack(values, {**spec, "pad_value": 7}).tobytes()
    twin = pickle.loads(pickle.dumps(tensor))
    assert (twin.spec, twin.data.tobytes()) == (tensor.spec, tensor.data.tobytes())


def test_conflicting_arguments(values):
    with pytest.raises(tw.Error, match="with a spec"):
        tw.from_numpy(values, tw.bfloat16, spec=tw.TensorSpec(values.shape))
    with pytest.raises(tw.Error, match="TILE_LAYOUT"):
        tw.from_numpy(values, tile=tw.Tile([16, 16]))
    with pytest.raises(tw.Error, match="device=None"):
        tw.from_numpy(values, device=object())
    with pytest.raises(TypeError, match=r"tilewright\.Tensor"):
        tw.to_numpy(values)
    with pytest.raises(TypeError, match="cannot unpack"):
        tw.to_numpy(tw.from_numpy(values), object)


def test_a_mesh_is_split_and_joined(values):
    tensor = tw.from_numpy(
        values, layout=tw.TILE_LAYOUT, mesh_mapper=tw.ShardTensor2dMesh(MESH, MESH, (None, -1))
    )
    pieces = [piece.to_numpy() for piece in tw.get_device_tensors(tensor)]
    assert np.array_equal(pieces, np.split(values, 4, -1) * 2)
    assert np.array_equal(tensor.to_numpy(), values)
    by_grid = tensor.to_numpy(tw.ConcatMesh2dToTensor(MESH, MESH, (0, -1)))
    assert np.array_equal(by_grid, np.concatenate([values, values]))
    in_a_line = tensor.to_numpy(tw.ConcatMeshToTensor(MESH, 1))
    assert np.array_equal(in_a_line, np.concatenate(pieces, 1))
    with pytest.raises(tw.Error, match="cannot join"):
        tensor.to_numpy(tw.ConcatMeshToTensor(MESH, 3))


def test_dump_and_load(tmp_path, values):
    path = tmp_path / "poids é.tensorbin"
    tensor = tw.from_numpy(values, tw.bfloat8_b, mesh_mapper=tw.ShardTensorToMesh(MESH, 1))
    tw.dump_tensor(path, tensor)
    loaded = tw.load_tensor(str(path))
    assert (loaded.spec, loaded.data.tobytes()) == (tensor.spec, tensor.data.tobytes())
    assert tw.inspect(path)["dtype"] == "bfloat8_b"

    with pytest.raises(tw.Error, match=r"\.tensorbin"):
        tw.dump_tensor(tmp_path / "w.bin", tensor)
    with pytest.raises(FileNotFoundError, match="absent"):
        tw.load_tensor(tmp_path / "absent.tensorbin")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(tw.Error, match="poids é"):
        tw.load_tensor(path)


def test_dumping_logical_shards_warns(tmp_path):
    shards = tw.ShardSpec(tw.CoreGrid(x=2, y=1), [48, 10], shard_mode=tw.ShardMode.LOGICAL)
    config = tw.MemoryConfig(tw.TensorMemoryLayout.HEIGHT_SHARDED, tw.BufferType.L1, shards)
    tensor = tw.from_numpy(np.ones((96, 10)), layout=tw.TILE_LAYOUT, memory_config=config)
    with pytest.warns(UserWarning, match="logical"):
        tw.dump_tensor(tmp_path / "w.tensorbin", tensor)


class TestAsTensor:
    @pytest.fixture(autouse=True)
    def cached(self, tmp_path, values):
        self.stem = tmp_path / "new" / "w"
        self.path = tmp_path / "new" / "w_dtype_FLOAT32_layout_ROW_MAJOR.tensorbin"
        self.call(values)
        self.contents = self.path.read_bytes()

    def call(self, tensor, **options):
        return tw.as_tensor(tensor, tw.float32, cache_file_name=self.stem, **options).to_numpy()

    def test_a_hit_ignores_the_values_passed(self, values):
        assert np.array_equal(self.call(np.zeros_like(values)), values)
        assert np.array_equal(self.call(None), values)
        assert np.array_equal(self.call(values.T, preprocess=np.transpose), values)
        assert np.array_equal(self.call(values, mesh_mapper=tw.ReplicateTensorToMesh(MESH)), values)
        with pytest.warns(UserWarning, match="placeholder"):
            assert np.array_equal(self.call(np.empty(0), on_mismatch="rebuild"), values)

    @pytest.mark.parametrize(
        ("options", "what"),
        [
            ({"preprocess": np.transpose}, "shape"),
            ({"memory_config": tw.L1_MEMORY_CONFIG}, "memory config"),
            ({"mesh_mapper": tw.ShardTensorToMesh(MESH, -1)}, "mesh"),
        ],
    )
    def test_a_different_request(self, values, options, what):
        message = f"{self.path.name}: its {what}"
        with pytest.raises(tw.CacheMismatchError, match=message):
            self.call(values, **options)
        with pytest.warns(UserWarning, match=message):
            self.call(values, on_mismatch="warn", **options)
        assert self.path.read_bytes() == self.contents
        with pytest.warns(UserWarning, match="rebuilding"):
            self.call(values, on_mismatch="rebuild", **options)
        self.call(values, **options)

    @pytest.mark.parametrize("policy", ["raise", "warn", "rebuild"])
    def test_a_cut_file_is_never_rebuilt_from_a_placeholder(self, policy):
        self.path.write_bytes(self.contents[:-1])
        with pytest.raises(tw.CacheMismatchError, match=self.path.name):
            self.call(np.empty(1), on_mismatch=policy)
        assert self.path.read_bytes() == self.contents[:-1]


@pytest.mark.parametrize(
    "key",
    [1, -1, np.s_[:, 3:40:2], np.s_[..., -5:], np.s_[0, ..., 7], np.s_[1, 2, 3], np.s_[:, 9:2]],
    ids=str,
)
def test_indexing(values, key):
    picked = tw.from_numpy(values, layout=tw.TILE_LAYOUT)[key]
    assert np.array_equal(picked.to_numpy(), values[key])


def test_bad_indices(values):
    for key in 2, (0, 0, 0, 0), (..., ...):
        with pytest.raises(IndexError):
            tw.from_numpy(values)[key]
    with pytest.raises(tw.Error, match="step"):
        tw.from_numpy(values)[::-1]


def test_methods_that_call_operations(values):
    tensor = tw.from_numpy(values).reshape(-1, 40).to(tw.TILE_LAYOUT)
    expected = model.pack(values.reshape(-1, 40), {"dtype": "float32", "layout": "tile"})
    assert tensor.data.tobytes() == expected.tobytes()


def test_the_constructor_and_getters_of_ttnn(values):
    tensor = tw.Tensor(values, tw.bfloat8_b, None, tw.TILE_LAYOUT, pad_value=3).cpu()
    expected = model.pack(values, {"dtype": "bfloat8_b", "layout": "tile", "pad_value": 3})
    assert tensor.data.tobytes() == expected.tobytes()
    assert (tensor.get_dtype(), tensor.get_layout()) == (tw.bfloat8_b, tw.TILE_LAYOUT)
    assert tensor.get_tile() == tw.Tile()
    plain = tw.Tensor(values)
    assert np.array_equal(np.asarray(plain), values)
    assert plain.to_list() == values.tolist()
    assert plain[1, 2, 3].item() == values[1, 2, 3]


def test_the_general_composer(values):
    tensor = tw.from_numpy(values, mesh_mapper=tw.ShardTensor2dMesh(MESH, MESH, (1, 2)))
    composer = tw.create_mesh_composer(MESH, tw.MeshComposerConfig([1, 2]))
    assert np.array_equal(tensor.to_numpy(composer), values)
    tensor = tw.from_numpy(values, mesh_mapper=tw.ShardTensorToMesh(MESH, 2))
    composer = tw.create_mesh_composer(MESH, tw.MeshComposerConfig([2]))
    assert np.array_equal(tensor.to_numpy(composer), values)


@pytest.mark.parametrize("name", ["row-major", "ROW_MAJOR_LAYOUT", "ttnn.ROW_MAJOR_LAYOUT"])
def test_a_layout_as_people_spell_it(name):
    assert tw.Layout(name) is tw.ROW_MAJOR_LAYOUT


def test_pickles_name_no_private_module(values):
    tensor = tw.from_numpy(values, mesh_mapper=tw.ShardTensorToMesh(MESH, 1))
    assert b"tilewright._" not in pickle.dumps((tensor, tw.L1_MEMORY_CONFIG, tensor.shape, MESH))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: tw.from_numpy(x, layout="tile", tile=[16, 16]), "tile must be"),
        (lambda x: tw.from_numpy(object()), "array of numbers"),
        (lambda x: tw.to_numpy(None), "tensor must be"),
        (lambda x: tw.get_device_tensors(x), "tensor must be"),
        (lambda x: tw.gather_bank(x, 0), "tensor must be"),
        (lambda x: tw.Tensor(x).to_numpy(tw.ShardTensorToMesh(MESH, 0)), "mesh_composer must be"),
        (lambda x: tw.MemoryConfig("height_sharded", "l1", [32, 32]), "shard_spec must be"),
        (lambda x: tw.CoreRangeSet([((0, 0), (1, 1))]), "CoreRange"),
        (lambda x: tw.ShardTensorToMesh(8, 0), r"MeshShape\(1, 8\)"),
        (lambda x: tw.convert("model", "cache", mesh="1x8"), r"MeshShape\(1, 8\)"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(values, mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(values)


def test_as_tensor_accepts_its_own_file(tmp_path, values):
    shards = tw.ShardSpec(tw.CoreGrid(x=2, y=1), ())
    options = {
        "layout": tw.TILE_LAYOUT,
        "memory_config": tw.MemoryConfig("height_sharded", "l1", shards),
        "cache_file_name": tmp_path / "w",
    }
    with pytest.raises(FileNotFoundError, match="w_dtype"):
        tw.as_tensor(None, **options)
    assert tw.as_tensor(values, **options).spec == tw.as_tensor(values, **options).spec
