"""Works out which layers of a net lead from the digits to the scores."""

from dataclasses import dataclass, replace

from grader.assignments.mnist_backprop.caffe.blocks import Block
from grader.assignments.mnist_backprop.caffe.prototxt import Field, Invalid, Lacking
from grader.assignments.mnist_backprop.caffe.schema import NET, PARAM

LOSS = "SoftmaxWithLoss"
_JUDGES = (LOSS, "Accuracy")  # the layers that take scores and labels
_SETTINGS = {
    "Data": "transform_param",
    "Convolution": "convolution_param",
    "Pooling": "pooling_param",
    "InnerProduct": "inner_product_param",
    "ReLU": "relu_param",
    "ELU": "elu_param",
    "Dropout": "dropout_param",
}


@dataclass(frozen=True)
class Net:
    """Each phase's layers in order, from its Data layer to its scores."""

    train: list[Block]
    test: list[Block]


def read_net(train_file: Field, test_file: Field) -> Net:
    train_layers, test_layers = _in_phase(train_file, "TRAIN"), _in_phase(test_file, "TEST")
    losses = [layer for layer in train_layers if layer["type"] == LOSS]
    if not losses:
        raise Invalid(train_file, f"The net has no {LOSS} layer to train with.")
    for kind in ("Data", LOSS):
        if others := [layer for layer in train_layers if layer["type"] == kind][1:]:
            raise Lacking(others[0].field, f"The grader cannot train with more than one {kind} layer.")
    train = _path_to(losses[0], train_layers)
    if not any(layer["type"] == "Data" for layer in test_layers):  # Caffe trains such a net, and tests none
        return Net(train, train)
    judges = [layer for layer in test_layers if layer["type"] in _JUDGES]
    test = _path_to((judges or test_layers)[-1], test_layers)
    return Net(train, test[:-1] if test[-1]["type"] == "Softmax" else test)  # it changes no prediction


def settings_of(layer: Block) -> Block:
    block: Block = layer[_SETTINGS[layer["type"]]]
    return block


def params_of(layer: Block) -> list[Block]:
    """Return the multipliers of the layer's weights and of its biases, as far as it has those."""
    if layer["type"] not in ("Convolution", "InnerProduct"):
        return []
    count, default = 1 + settings_of(layer)["bias_term"], Block(replace(layer.field, value=()), PARAM)
    if len(layer["param"]) > count:
        raise Invalid(layer.place("param"), f"This layer may have at most {count} `param` blocks.")
    return [*layer["param"], default, default][:count]


def _in_phase(file: Field, phase: str) -> list[Block]:
    def meets(rules: list[Block]) -> bool:
        return any("phase" not in rule or rule["phase"] == phase for rule in rules)

    layers = Block(file, NET)["layer"]
    return [
        each
        for each in layers
        if (meets(each["include"]) if "include" in each else not meets(each["exclude"]))
    ]


def _path_to(last: Block, layers: list[Block]) -> list[Block]:
    """Return the layers that lead to `last`.

    Every layer here has one input besides the labels, so the layers behind a blob form a row.
    """
    behind: dict[str, list[Block]] = {}  # for each blob; the labels have none
    for layer in layers:
        kind, bottoms, tops = layer.required("type"), layer["bottom"], layer["top"]
        if unknown := [name for name in bottoms if name not in behind]:
            raise Invalid(layer.place("bottom"), f"No earlier layer has the top `{unknown[0]}`.")
        if taken := [name for name in tops if name in behind and name not in bottoms]:
            raise Invalid(layer.place("top"), f"An earlier layer has the top `{taken[0]}` already.")
        inputs = ["data" if behind[name] else "labels" for name in bottoms]
        wanted = [] if kind == "Data" else ["data", "labels"] if kind in _JUDGES else ["data"]
        if inputs != wanted:
            problem = Invalid if len(inputs) < len(wanted) or kind in _JUDGES else Lacking
            raise problem(layer.field, f"A {kind} layer needs these bottoms: {', '.join(wanted) or 'none'}.")
        if "loss_weight" in layer and kind != LOSS:
            raise Lacking(layer.place("loss_weight"), f"The grader cannot use a {kind} layer as a loss.")
        path = [*(behind[bottoms[0]] if bottoms else []), layer]
        behind |= {name: [] if index else path for index, name in enumerate(tops)}
        if layer is last:
            found = path[:-1] if kind in _JUDGES else path
    _expect_own_weights(found)
    return found


def _expect_own_weights(path: list[Block]) -> None:
    """Raise Lacking if two layers share weights.

    Caffe shares weights by their names, and between the phases by their layers' names.
    """
    layers = [layer for layer in path if params_of(layer)]
    for blocks in (layers, [param for layer in layers for param in layer["param"] if param["name"]]):
        first: dict[str, Block] = {}
        for block in blocks:
            if first.setdefault(block["name"], block) is not block:
                raise Lacking(block.place("name"), f"Two sets of weights have the name `{block['name']}`.")
