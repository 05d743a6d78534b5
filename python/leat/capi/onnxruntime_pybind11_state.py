"""ONNX Runtime's exception types. A session's error has those that fit, besides its own type."""

from leat._errors import Error

__all__ = [
    "DeviceReset",
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelRequiresCompilation",
    "NoModel",
    "NoSuchFile",
    "NotFound",
    "NotImplemented",
    "RuntimeException",
]


class Fail(Error):
    """A failure that has no type of its own, such as a terminated run."""


class InvalidArgument(Error):
    """A wrong name, element type, shape or index."""


class NoSuchFile(Error):
    """The model's file does not exist."""


class InvalidProtobuf(Error):
    """The model's file is damaged."""


class InvalidGraph(Error):
    """The model breaks ONNX's rules."""


class NotImplemented(Error):
    """The model needs an operator or a type that the engine lacks."""


class RuntimeException(Error):
    """A node has failed."""


# Libraries may catch the rest, but Leat never raises them.


class DeviceReset(Error):
    pass


class EPFail(Error):
    pass


class EngineError(Error):
    pass


class ModelLoadCanceled(Error):
    pass


class ModelLoaded(Error):
    pass


class ModelRequiresCompilation(Error):
    pass


class NoModel(Error):
    pass


class NotFound(Error):
    pass
