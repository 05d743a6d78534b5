"""What an ONNX file says of itself that a loaded model does not keep: who made it, and the declared
types of its inputs and outputs. The engine's reader has checked the file by now."""

import mmap
from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum

# By their numbers in ONNX's TensorProto.DataType.
_ELEMENT_NAMES = (
    *("undefined", "float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool"),
    *("float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
)

_VARINT, _FIXED64, _DELIMITED = 0, 1, 2  # wire types; the one other has 4 bytes
_IR_VERSION_TAG = b"\x08"  # the first byte of an ONNX file, and of no other kind of model


# Field numbers, from onnx.proto. Smaller messages have their two fields read as 1 and 2.
class _Model(IntEnum):
    PRODUCER_NAME, DOMAIN, VERSION, DOC_STRING, GRAPH, METADATA = 2, 4, 5, 6, 7, 14


class _Graph(IntEnum):
    NAME, DOC_STRING, INPUT, OUTPUT = 2, 10, 11, 12


class _Type(IntEnum):
    TENSOR, SEQUENCE, MAP, OPTIONAL = 1, 4, 5, 9


@dataclass
class NodeArg:
    """An input or output, as ONNX Runtime describes one. `type` is such as "tensor(float)"."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    """What an ONNX file says of itself. For another kind of model it is all empty."""

    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


class _Message:
    """The fields of a protobuf message by number. Inner messages stay unread until asked for."""

    def __init__(self, data: mmap.mmap, span: range) -> None:
        self._data = data
        self._at = span.start
        self._numbers: dict[int, int] = {}
        self._spans: dict[int, list[range]] = defaultdict(list)

        while self._at < span.stop:
            number, kind = divmod(self._varint(), 8)
            if kind == _VARINT:
                self._numbers[number] = self._varint()
            else:
                size = self._varint() if kind == _DELIMITED else 8 if kind == _FIXED64 else 4
                self._spans[number].append(range(self._at, self._at + size))
                self._at += size

    def _varint(self) -> int:
        value = shift = 0
        while True:
            byte = self._data[self._at]
            self._at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def integer(self, number: int) -> int | None:
        """As an int64."""
        value = self._numbers.get(number)
        return value if value is None or value < 2**63 else value - 2**64

    def text(self, number: int) -> str:
        span = self._last(number)
        return self._data[span.start : span.stop].decode(errors="backslashreplace")

    def message(self, number: int) -> "_Message":
        return _Message(self._data, self._last(number))

    def messages(self, number: int) -> list["_Message"]:
        return [_Message(self._data, span) for span in self._spans[number]]

    def has(self, number: int) -> bool:
        return bool(self._spans[number])

    def _last(self, number: int) -> range:
        return self._spans[number][-1] if self.has(number) else range(0)


def read(path: bytes) -> tuple[ModelMetadata, dict[str, NodeArg]]:
    """With the inputs and outputs that have a type, by name."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:1] != _IR_VERSION_TAG:
            return ModelMetadata(), {}

        model = _Message(data, range(len(data)))
        graph = model.message(_Model.GRAPH)
        values = graph.messages(_Graph.OUTPUT) + graph.messages(_Graph.INPUT)
        ports = [_port(value.text(1), value.message(2)) for value in values]
        return _metadata(model, graph), {port.name: port for port in ports if port.type}


def _metadata(model: _Message, graph: _Message) -> ModelMetadata:
    version = model.integer(_Model.VERSION)
    return ModelMetadata(
        producer_name=model.text(_Model.PRODUCER_NAME),
        graph_name=graph.text(_Graph.NAME),
        domain=model.text(_Model.DOMAIN),
        description=model.text(_Model.DOC_STRING),
        graph_description=graph.text(_Graph.DOC_STRING),
        version=2**63 - 1 if version is None else version,  # as ONNX Runtime has it
        custom_metadata_map={
            pair.text(1): pair.text(2) for pair in model.messages(_Model.METADATA)
        },
    )


def _port(name: str, kind: _Message) -> NodeArg:
    plain = kind.message(_Type.OPTIONAL).message(1) if kind.has(_Type.OPTIONAL) else kind
    dims = plain.message(_Type.TENSOR).message(2).messages(1)
    return NodeArg(name, _type_name(kind), [dim.text(2) or dim.integer(1) for dim in dims])


def _type_name(kind: _Message) -> str:
    if kind.has(_Type.SEQUENCE):
        return f"seq({_type_name(kind.message(_Type.SEQUENCE).message(1))})"
    if kind.has(_Type.OPTIONAL):
        return f"optional({_type_name(kind.message(_Type.OPTIONAL).message(1))})"
    if kind.has(_Type.MAP):
        pair = kind.message(_Type.MAP)
        return f"map({_element_name(pair.integer(1))},{_type_name(pair.message(2))})"
    element = kind.message(_Type.TENSOR).integer(1)
    return f"tensor({_element_name(element)})" if element else ""


def _element_name(number: int | None) -> str:
    return _ELEMENT_NAMES[number if number and 0 < number < len(_ELEMENT_NAMES) else 0]
