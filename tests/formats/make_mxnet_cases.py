"""Records MXNet on a symbol for each operator, and on small networks from Module and from Gluon.

Run with mxnet 1.9.1 and numpy 1.23: python -m tests.formats.make_mxnet_cases
"""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import gluon, sym

from tests.support.case_file import Case, Tensors, write_cases

random = np.random.default_rng(6)


def noise(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    """Multiples of 1/64, which compress well."""
    return (np.round(random.uniform(low, high, shape) * 64) / 64).astype("float32")


def distinct(*shape: int) -> np.ndarray:
    """Without ties, between 0 and 1."""
    count = int(np.prod(shape))
    return ((random.permutation(count).reshape(shape) + 0.5) / count).astype("float32")


def floats(values: Any) -> np.ndarray:
    return np.array(values, "float32")


def saved(arrays: dict[str, Any]) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        mx.nd.save(file.name, arrays)
        return Path(file.name).read_bytes()


def evaluate(symbol: Any, arrays: dict[str, Any], feeds: Tensors) -> Tensors:
    executor = symbol.simple_bind(mx.cpu(), grad_req="null", **{name: value.shape for name, value in feeds.items()})
    for name, value in [*arrays.items(), *feeds.items()]:
        {**executor.arg_dict, **executor.aux_dict}[name.split(":")[-1]][:] = value
    return {name: output.asnumpy() for name, output in zip(symbol.list_outputs(), executor.forward(is_train=False))}


def record(name: str, symbol: Any, *runs: Tensors, text: str = "") -> Case:
    """Every variable that is neither fed nor a label gets seeded weights."""
    shapes, _, statistics = symbol.infer_shape(**{key: value.shape for key, value in runs[0].items()})
    arrays = {
        f"arg:{key}": noise(*shape) / 4
        for key, shape in zip(symbol.list_arguments(), shapes)
        if key not in runs[0] and not key.endswith("label")
    }
    arrays |= {f"aux:{key}": noise(*shape, low=0.5) for key, shape in zip(symbol.list_auxiliary_states(), statistics)}
    params = saved({key: mx.nd.array(value) for key, value in arrays.items()})
    compact = json.dumps(json.loads(text or symbol.tojson(remove_amp_cast=False)), separators=(",", ":"))
    return Case(name, compact.encode(), [(feeds, evaluate(symbol, arrays, feeds)) for feeds in runs], params=params)


def each(names: str, *inputs: np.ndarray, weights: str = "", **settings: Any) -> Iterator[Case]:
    """A case for each of `names`, which MXNet itself resolves if it is an alias. `weights` follow the inputs."""
    variables = [f"in{i}" for i in range(len(inputs))] + weights.split()
    count = len(variables)
    for name in names.split():
        node = {
            "op": name,
            "name": "op",
            "attrs": {key: str(value) for key, value in settings.items()},
            "inputs": [[i, 0, 0] for i in range(count)],
        }
        nodes = [
            {"op": "null", "name": f"op_{v}" if i >= len(inputs) else v, "inputs": []} for i, v in enumerate(variables)
        ]
        outputs = settings.get("num_outputs") or settings.get("sections") or len(settings.get("indices", [0]))
        if settings.get("ret_typ") == "both" or settings.get("output_score"):
            outputs = 2
        text = json.dumps(
            {
                "nodes": [*nodes, node],
                "arg_nodes": list(range(count)),
                "attrs": {"mxnet_version": ["int", 10901]},
                "heads": [[count, i, 0] for i in range(outputs)],
            }
        )
        title = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
        yield record(title, sym.load_json(text), dict(zip(variables, inputs)), text=text)


def elementwise() -> Iterator[Case]:
    values = floats(np.arange(-10, 11).reshape(3, 7) / 4)
    yield from each(
        "BlockGrad stop_gradient _copy identity MakeLoss make_loss abs arcsinh arctan ceil cos cosh erf exp expm1 "
        "fix trunc floor logical_not negative relu round sigmoid sign sin sinh softsign square tanh hard_sigmoid "
        "_contrib_div_sqrt_dim",
        values,
    )
    yield from each("arccos arcsin arctanh tan", values / 3)
    yield from each("arccosh log log10 log2 log1p reciprocal rsqrt sqrt", values + 4)
    yield from each(
        "LinearRegressionOutput MAERegressionOutput LogisticRegressionOutput SVMOutput", values, weights="label"
    )
    yield from each("Dropout", values, p=0.3)
    yield from each("Cast cast", values, dtype="int32")
    yield from each("amp_cast", values, dtype="float32")
    yield from each("clip", values, a_min=-1, a_max=0.6)
    for kind in "relu sigmoid tanh softrelu softsign".split():
        yield from each("Activation", values, act_type=kind)
    for kind in "leaky elu selu gelu".split():
        yield from each("LeakyReLU", values, act_type=kind, slope=0.1)
    yield from each("LeakyReLU", noise(2, 3, 4), weights="gamma", act_type="prelu")
    yield from each("add_n ElementWiseSum", noise(2, 3), noise(2, 3), noise(2, 3), num_args=3)
    yield from each("where", floats([[0, 2, 0], [-1, 0, 1]]), noise(2, 3), noise(2, 3))

    yield from each("where", floats([0, 1, 1]), noise(3, 3), noise(3, 3))

    left, right = floats([[1, 2.5, 3], [0.5, 2, 4]]), floats([[1, -2, 2], [3, 2, -1.5]])
    yield from each(
        "elemwise_add _Plus _plus elemwise_sub _Minus _minus _sub elemwise_mul _Mul _mul elemwise_div _Div _div "
        "_mod _power _Power _maximum _Maximum _minimum _Minimum",
        left,
        right,
    )
    yield from each(
        " ".join(f"broadcast_{name}" for name in "add plus sub minus mul div mod power maximum minimum".split()),
        left,
        right[:1],
    )
    yield from each(
        " ".join(
            f"_{name}_scalar" for name in "plus minus mul div mod power maximum minimum rminus rdiv rmod rpower".split()
        ),
        left,
        scalar=2.5,
    )
    yield from each(
        " ".join(f"_{name}Scalar" for name in "Plus Minus Mul Div Power Maximum Minimum RMinus RDiv RPower".split()),
        left,
        scalar=2.5,
    )
    left, right = floats([[0, 1, 2], [2, 0, 1]]), floats([[0, 0, 2], [1, 2, 0]])
    for name in "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor".split():
        yield from each(f"_{name}", left, right)
        yield from each(f"broadcast_{name}", left, right[:1])
        yield from each(f"_{name}_scalar", left, scalar=1)


def layers() -> Iterator[Case]:
    image = noise(2, 4, 5, 6)
    window = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 0)}
    yield from each(
        "Convolution Convolution_v1", image, weights="weight bias", num_filter=6, num_group=2, dilate=(1, 2), **window
    )
    yield from each("Convolution", noise(1, 2, 7), weights="weight", num_filter=3, kernel=(3,), no_bias=True)
    yield from each("Convolution", noise(1, 2, 3, 3, 3), weights="weight bias", num_filter=2, kernel=(2, 2, 2))
    yield from each(
        "Deconvolution", image, weights="weight bias", num_filter=6, num_group=2, adj=(1, 0), no_bias=False, **window
    )
    # This build's kernel refuses `target_shape`, so it is given the padding that MXNet derives from it.
    derived, stated = (
        sym.Deconvolution(sym.var("data"), num_filter=2, kernel=(3, 3), stride=(2, 2), name="op", **sizes)
        for sizes in ({"pad": (1, 1), "adj": (1, 0)}, {"target_shape": (10, 11)})
    )
    yield record("Deconvolution to a target shape", derived, {"data": image}, text=stated.tojson())
    deformable = {"num_filter": 2, "kernel": (2, 2), "num_deformable_group": 2}
    yield from each(
        "_contrib_DeformableConvolution",
        image[:1],
        noise(1, 16, 4, 5, low=0, high=0.9) * floats([1, 1, 1, 1, 0]) * floats([[1], [1], [1], [0]]),
        weights="weight bias",
        **deformable,
    )
    yield from each(
        "_contrib_ModulatedDeformableConvolution",
        image[:1],
        noise(1, 16, 4, 5),
        noise(1, 8, 4, 5),
        weights="weight bias",
        **deformable,
    )
    yield from each("FullyConnected", noise(2, 3, 4), weights="weight bias", num_hidden=3)
    yield from each("FullyConnected", noise(2, 3, 4), weights="weight", num_hidden=3, flatten=False, no_bias=True)
    yield from each("dot", noise(3, 2), noise(4, 3), transpose_a=True, transpose_b=True)
    yield from each("dot", noise(2, 2, 3), noise(3, 4, 2))
    yield from each("batch_dot", noise(2, 2, 3), noise(2, 3, 4))
    for kind in "max avg sum lp".split():
        power = {"p_value": 2} if kind == "lp" else {}
        yield from each("Pooling", image, pool_type=kind, global_pool=True, **power)
        for convention in "valid", "full":
            yield from each(
                "Pooling",
                image,
                pool_type=kind,
                kernel=(2, 3),
                stride=(2, 2),
                pad=(0, 1),
                pooling_convention=convention,
                **power,
            )
    yield from each("Pooling", image, pool_type="avg", count_include_pad=False, pooling_convention="full", **window)
    yield from each(
        "Pooling Pooling_v1",
        image,
        pool_type="avg",
        kernel=(3, 3),
        stride=(3, 3),
        pad=(1, 1),
        pooling_convention="full",
    )
    # This release cannot run "same". For these sizes, "full" has the same windows.
    full, same = (
        sym.Pooling(sym.var("data"), kernel=(4,), stride=(3,), pooling_convention=convention, name="op")
        for convention in ("full", "same")
    )
    yield record("Pooling, same", full, {"data": noise(1, 2, 8)}, text=same.tojson())
    yield from each("Pooling", image, kernel=(2, 2), layout="NHWC")
    for size in (1, 1), (3, 4):
        yield from each("_contrib_AdaptiveAvgPooling2D", image, output_size=size)
    small = noise(1, 2, 3, 4)
    yield from each("UpSampling", small, scale=3, sample_type="nearest", num_args=1)
    for mode in "concat", "sum":
        yield from each(
            "UpSampling", noise(1, 2, 6, 8), small, scale=1, sample_type="nearest", num_args=2, multi_input_mode=mode
        )
    for scale in 2, 3:
        yield from each(
            "UpSampling", small, weights="weight", scale=scale, sample_type="bilinear", num_filter=2, num_args=2
        )
    resizes: list[dict[str, Any]] = [
        {"height": 5, "width": 3},
        {"scale_height": 1.5, "scale_width": 2, "align_corners": False},
        {"mode": "odd_scale", "scale_height": 2, "scale_width": 2},
        {"mode": "to_even_up"},
        {"mode": "to_odd_down"},
    ]
    for settings in resizes:
        yield from each("_contrib_BilinearResize2D", small, **settings)
    yield from each("_contrib_BilinearResize2D", small, noise(1, 1, 4, 7), mode="like")
    yield from each("BilinearSampler", small, noise(1, 2, 2, 5, low=-1.2, high=1.2))


def normalizations() -> Iterator[Case]:
    image = noise(2, 4, 2, 3)
    statistics = "gamma beta moving_mean moving_var"
    yield from each("BatchNorm BatchNorm_v1 _contrib_BatchNormWithReLU", image, weights=statistics)
    yield from each("_contrib_SyncBatchNorm", image, weights=statistics, fix_gamma=False, key="bn")
    yield from each("BatchNorm", image, weights=statistics, fix_gamma=False, axis=-1, eps=0.1)
    yield from each("InstanceNorm LayerNorm", image, weights="gamma beta")
    yield from each("GroupNorm", image, weights="gamma beta", num_groups=2)
    yield from each("LayerNorm", image, weights="gamma beta", axis=1)
    for mode in "instance channel spatial".split():
        yield from each("L2Normalization", image, mode=mode)
    yield from each("LRN", image, nsize=3, alpha=0.5)
    yield from each("softmax softmin log_softmax", image, axis=1, temperature=0.7)
    yield from each("SoftmaxActivation", image)
    yield from each("SoftmaxActivation", image, mode="channel")
    for settings in {"multi_output": True}, {"preserve_shape": True}:
        yield from each("SoftmaxOutput Softmax", image, weights="label", **settings)
    # MXNet's own kernel flattens each example, as its manual says. The oneDNN kernel that this build prefers does not.
    data = sym.var("data")
    flattened = sym.reshape_like(sym.SoftmaxOutput(sym.flatten(data)), data, name="op")
    yield record("SoftmaxOutput", flattened, {"data": image}, text=sym.SoftmaxOutput(data, name="op").tojson())


def movement() -> Iterator[Case]:
    block = noise(2, 3, 4)
    for shape in (0, -1), (-1, 0, 2, 2), (-3, -2), (0, -3), (-4, 1, -1, 0, -4, -1, 2), (2, -2, 1):
        yield from each("Reshape", block, shape=shape)
    for shape in (-1, 0), (-2, -3), (0, 0, 2, -1, -4):
        yield from each("reshape", block, shape=shape, reverse=True)
    yield from each("Reshape", block, target_shape=(9, 2, 0), keep_highest=True)
    yield from each("reshape_like", block, noise(4, 6))
    yield from each("reshape_like", block, noise(1, 6, 2), lhs_begin=1, rhs_begin=-2)
    yield from each("Flatten flatten transpose shape_array size_array zeros_like ones_like", block)
    yield from each("zeros_like", block, dtype="int64")
    yield from each("transpose", block, axes=(1, 2, 0))
    yield from each("expand_dims reverse flip", block, axis=1)
    yield from each("squeeze", noise(1, 3, 1))
    yield from each("squeeze", noise(1, 3, 1), axis=(2,))
    yield from each("SwapAxis swapaxes", block, dim1=0, dim2=2)
    yield from each("Concat concat", block, noise(2, 1, 4), num_args=2)
    yield from each("_rnn_param_concat", noise(3), noise(2), num_args=2, dim=0)
    yield from each("stack", block, -block, num_args=2, axis=-1)
    yield from each("SliceChannel split", block, num_outputs=3, squeeze_axis=True)
    yield from each("_split_v2", block, indices=(0, 1, 3), axis=2)
    yield from each("slice crop", block, begin=(None, 1, None), end=(1, None, 0), step=(None, 1, -2))
    yield from each("slice_axis", block, axis=-1, begin=-3, end=None)
    yield from each("slice_like", block, noise(1, 2, 3))
    yield from each("slice_like", block, noise(5, 2, 3), axes=(1, -1))
    image = noise(1, 4, 4, 6)
    yield from each("Crop", image, h_w=(2, 3), offset=(1, 2), num_args=1)
    yield from each("Crop", image, noise(1, 1, 1, 3), center_crop=True, num_args=2)
    for mode in "constant edge reflect".split():
        yield from each("Pad pad", image[:, :1], mode=mode, pad_width=(0, 0, 0, 0, 1, 2, 0, 3), constant_value=0.5)
    yield from each("depth_to_space space_to_depth", image, block_size=2)
    for reps in (2,), (2, 1, 1, 2):
        yield from each("tile", block, reps=reps)
    yield from each("repeat", block, repeats=2)
    yield from each("repeat", block, repeats=2, axis=1)
    yield from each("broadcast_to", noise(2, 1), shape=(0, 3))
    yield from each("broadcast_axis broadcast_axes", noise(1, 2, 1), axis=(0, 2), size=(2, 3))
    yield from each("broadcast_like", noise(2, 1, 1), block)
    yield from each("broadcast_like", noise(1, 2), block, lhs_axes=(0,), rhs_axes=(2,))
    yield from each("_contrib_arange_like", block, start=1, step=0.5)
    yield from each("_contrib_arange_like", block, axis=-1)
    makers = {
        "_zeros": sym.zeros((0, 4)),
        "_ones": sym.ones((2, 4)),
        "_full": sym.full((2, 4), 2.5),
        "_arange": sym.arange(1, 5, 1, repeat=2).reshape((2, 4)),
    }
    for name, made in makers.items():
        yield record(name, sym.var("data") + made, {"data": noise(2, 4)})


def indexing() -> Iterator[Case]:
    block, indices = distinct(2, 3, 4), floats([[0, 5, 2], [-1, 1, 3]])
    yield from each("Embedding", indices, weights="weight", input_dim=4, output_dim=2)
    for mode in "clip", "wrap":
        yield from each("take pick", block, indices, axis=2, mode=mode)
    yield from each("pick", block, indices, keepdims=True)
    yield from each("gather_nd", block, floats([[1, 0, 1], [2, 2, 0]]))
    yield from each("one_hot", indices, depth=4, on_value=2, off_value=-1)
    yield from each("sum sum_axis mean max max_axis min min_axis prod norm", block, axis=(0, -1), keepdims=True)
    yield from each("sum norm argmax cumsum _np_cumsum", block)
    yield from each("mean", block, axis=1, exclude=True)
    yield from each("norm", block - 0.5, axis=1, ord=1)
    yield from each("argmax argmin cumsum sort argsort", block, axis=1)
    yield from each("argmax_channel", block[0])
    yield from each("sort argsort", block, is_ascend=False)
    for wanted in "indices value both".split():
        yield from each("topk", block, k=2, ret_typ=wanted)
    sequences, lengths = noise(3, 2, 2), floats([2, 3])
    yield from each("SequenceLast SequenceMask SequenceReverse", sequences)
    yield from each("SequenceLast SequenceMask SequenceReverse", sequences, lengths, use_sequence_length=True)
    yield from each("SequenceLast SequenceMask", sequences.swapaxes(0, 1), lengths, use_sequence_length=True, axis=1)
    for mode in "lstm gru rnn_tanh rnn_relu".split():
        states = {"state": noise(4, 2, 3)} | ({"state_cell": noise(4, 2, 3)} if mode == "lstm" else {})
        layer = sym.RNN(
            sym.var("data"),
            **{name: sym.var(name) for name in states},
            state_size=3,
            num_layers=2,
            bidirectional=True,
            mode=mode,
            state_outputs=True,
        )
        yield record(f"RNN {mode}", layer, {"data": sequences, **states})


def boxes(*shape: int, size: float = 1) -> np.ndarray:
    corners = noise(*shape, 2, low=0.2 * size, high=0.6 * size)
    return np.concatenate([corners, corners + noise(*shape, 2, low=0.2 * size, high=0.4 * size)], -1)


def detection() -> Iterator[Case]:
    rows = np.concatenate([floats(random.integers(0, 3, (2, 16, 1))), distinct(2, 16, 1), boxes(2, 16)], -1)
    yield from each(
        "_contrib_box_nms _contrib_box_non_maximum_suppression",
        rows,
        overlap_thresh=0.3,
        valid_thresh=0.2,
        id_index=0,
        topk=10,
    )
    yield from each(
        "_contrib_box_nms",
        rows,
        overlap_thresh=0.3,
        id_index=0,
        force_suppress=True,
        background_id=1,
        out_format="center",
    )
    yield from each("_contrib_box_nms", rows + floats([0, 0, 1, 1, 0, 0]), in_format="center")
    for form in "corner", "center":
        yield from each("_contrib_box_iou", boxes(2, 3), boxes(4), format=form)
        yield from each(
            "_contrib_box_decode",
            noise(2, 5, 4),
            boxes(1, 5),
            format=form,
            std0=0.1,
            std1=0.2,
            std2=0.3,
            std3=0.4,
            clip=0.5,
        )
    yield from each("_contrib_MultiBoxPrior", noise(1, 1, 2, 3), sizes=(0.2, 0.7), ratios=(1, 2, 0.5), clip=True)
    yield from each("_contrib_MultiBoxPrior", noise(1, 1, 2, 3), ratios=(2, 1), steps=(0.3, 0.2), offsets=(0.1, 0.4))
    for settings in {"threshold": 0.6}, {"force_suppress": True, "nms_topk": 9, "clip": False}:
        yield from each(
            "_contrib_MultiBoxDetection", distinct(2, 3, 16), noise(2, 64), boxes(1, 16), nms_threshold=0.3, **settings
        )
    anchors = {
        "scales": (1, 2),
        "ratios": (0.5, 2),
        "rpn_pre_nms_top_n": 20,
        "rpn_post_nms_top_n": 12,
        "threshold": 0.3,
        "rpn_min_size": 4,
        "output_score": True,
    }
    for name, batch in ("_contrib_Proposal", 1), ("_contrib_MultiProposal", 2):
        yield from each(
            name, distinct(batch, 8, 3, 4), noise(batch, 16, 3, 4) / 4, floats([[48, 60, 2]] * batch), **anchors
        )
    regions = np.concatenate([floats([[0], [1], [1]]), boxes(3, size=14)], -1)
    yield from each("ROIPooling _contrib_ROIAlign", noise(2, 2, 6, 7), regions, pooled_size=(2, 3), spatial_scale=0.5)
    yield from each(
        "_contrib_ROIAlign",
        noise(2, 2, 6, 7),
        regions,
        pooled_size=(2, 2),
        spatial_scale=0.5,
        sample_ratio=2,
        aligned=True,
    )
    # For a region of no image the CPU kernel leaves its memory as it was, so the symbol that MXNet runs adds the zeros.
    data, rois = sym.var("data"), sym.var("rois")
    aligned = sym.contrib.ROIAlign(data, rois, pooled_size=(2, 2), spatial_scale=0.5, name="op")
    masked = sym.where(rois.slice_axis(1, 0, 1).reshape(-1) >= 0, aligned, sym.zeros_like(aligned), name="op")
    feeds = {"data": noise(2, 2, 6, 7), "rois": np.concatenate([floats([[-1] * 5]), regions])}
    yield record("_contrib_ROIAlign with a region of no image", masked, feeds, text=aligned.tojson())


def face_network() -> Any:
    """InsightFace's manner: normalisation within the graph, PReLU, a gate, and a loss head."""
    body = sym.Convolution(
        (sym.var("data") - 127.5) * 0.0078125, num_filter=4, kernel=(3, 3), pad=(1, 1), no_bias=True, name="stem"
    )
    body = sym.LeakyReLU(sym.BatchNorm(body, fix_gamma=False, name="stem_bn"), act_type="prelu")
    gate = sym.sigmoid(
        sym.Convolution(sym.Pooling(body, global_pool=True, pool_type="avg"), num_filter=4, kernel=(1, 1))
    )
    body = sym.Pooling(sym.broadcast_mul(body, gate) + body, kernel=(3, 3), stride=(2, 2), pooling_convention="full")
    embedding = sym.BatchNorm(sym.FullyConnected(sym.Dropout(body), num_hidden=5, name="fc"), name="fc_bn")
    return sym.Group([sym.L2Normalization(embedding, name="embedding"), sym.SoftmaxOutput(embedding, name="softmax")])


def from_gluon(name: str, network: Any, *inputs: np.ndarray, dtype: str = "float32") -> Case:
    network.initialize(mx.init.Uniform(0.5))
    network.hybridize()
    network(mx.nd.array(inputs[0]))
    with tempfile.TemporaryDirectory() as folder:
        network.export(f"{folder}/net")
        arrays = {key: value.astype(dtype) for key, value in mx.nd.load(f"{folder}/net-0000.params").items()}
        symbol = sym.load(f"{folder}/net-symbol.json")
        runs = [({"data": value}, evaluate(symbol, arrays, {"data": value})) for value in inputs]
        return Case(name, Path(f"{folder}/net-symbol.json").read_bytes(), runs, params=saved(arrays))


def networks() -> Iterator[Case]:
    def stacked(*blocks: Any) -> Any:
        network = gluon.nn.HybridSequential()
        network.add(*blocks)
        return network

    yield record(
        "a face network from Module", face_network(), *({"data": noise(n, 3, 6, 6, low=0, high=255)} for n in (1, 2))
    )
    zoo, nn = gluon.model_zoo.vision, gluon.nn
    for dtype in "float32", "float16":
        blocks = stacked(
            nn.Conv2D(4, 3),
            zoo.BasicBlockV2(4, 2, True, 4),
            zoo.mobilenet.LinearBottleneck(4, 4, 2, 1),
            gluon.contrib.nn.PixelShuffle2D(2),
            nn.Conv2DTranspose(2, 2, 2),
            nn.GlobalAvgPool2D(),
            nn.Dense(3),
        )
        yield from_gluon(
            f"Gluon's blocks with {dtype} weights", blocks, noise(1, 3, 6, 6), noise(2, 3, 5, 9), dtype=dtype
        )
    text = stacked(
        nn.Embedding(7, 3),
        gluon.rnn.LSTM(2, layout="NTC", bidirectional=True, input_size=3),
        nn.Dense(2, flatten=False),
    )
    yield from_gluon("Gluon's LSTM", text, floats([[1, 6, 2]]), floats([[0, 3], [5, 4]]))
    outputs, _ = mx.rnn.LSTMCell(3).unroll(2, sym.var("data"), merge_outputs=True)
    yield record("an unrolled cell from Module", outputs, {"data": noise(2, 2, 4)})


if __name__ == "__main__":
    # Each operator is to run by itself, not fused with its neighbours.
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
    mx.random.seed(6)
    families = elementwise, layers, normalizations, movement, indexing, detection
    write_cases("formats/mxnet_operators.json.gz", [case for family in families for case in family()])
    write_cases("formats/mxnet_models.json.gz", list(networks()))
