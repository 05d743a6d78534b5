"""The modules that sentence-transformers saves. Each of their settings is read here or in
_settings.py, is known to change no result, or is refused: one of a later release too."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from leat._configs import Config, Configs
from leat._errors import MalformedError, NotFoundError, UnsupportedError
from leat._options import Pooling

MODULES_FILE = "modules.json"

_POOLINGS: dict[str, Pooling] = {"mean": "mean", "cls": "first", "lasttoken": "last", "max": "max"}

# Before it had "pooling_mode", sentence-transformers saved a flag for each mode.
_FLAG_PREFIX = "pooling_mode_"
_FLAG_MODES = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}

# The classes of torch that may end a Dense module. A layer of leat.load has the name in lower case.
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "Sigmoid")

# What a module says if it works on the pooled vector.
_ON_THE_VECTOR = dict.fromkeys(("module_input_name", "module_output_name"), ("sentence_embedding",))

# The first that a model has describes its Transformer.
_TRANSFORMER_FILES = [
    f"sentence_{family}_config.json"
    for family in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
]

# Each pair is one setting, and the older name comes first as it prevails.
_TOKENIZER_KEYS = ("tokenizer_args", "processor_kwargs")
_MODEL_KEYS = ("model_args", "model_kwargs")
_CONFIG_KEYS = ("config_args", "config_kwargs")

# They hold for encode_query and encode_document, between which Leat cannot choose.
ROLE_LENGTHS = ("query_length", "document_length")


@dataclass(frozen=True)
class Kind:
    """What sentence-transformers saves for one kind of model."""

    model_type: str
    task: str
    method: str
    network_output: str
    module_output: str
    first_modules: tuple[str, ...]  # in this order
    later_modules: tuple[str, ...] = ()  # any number, in any order


EMBEDDER = Kind(
    model_type="SentenceTransformer",
    task="feature-extraction",
    method="forward",
    network_output="last_hidden_state",
    module_output="token_embeddings",
    first_modules=("Transformer", "Pooling"),
    later_modules=("Dense", "Normalize"),
)

# The half of CLIP that is for texts. It gives their vectors itself.
TEXT_TOWER = replace(
    EMBEDDER,
    method="get_text_features",
    network_output="pooler_output",
    module_output="sentence_embedding",
    first_modules=("Transformer",),
)

RERANKER = Kind(
    model_type="CrossEncoder",
    task="sequence-classification",
    method="forward",
    network_output="logits",
    module_output="scores",
    first_modules=("Transformer",),
)


@dataclass(frozen=True)
class Layer:
    """A step after pooling, by its name in `leat.load`."""

    name: str
    weights: Path | None = field(default=None, compare=False, repr=False)

    @property
    def option(self) -> str | tuple[str, Path]:
        return self.name if self.weights is None else (self.name, self.weights)


NORMALIZE = Layer("normalize")


class _Module(NamedTuple):
    name: str  # of its class
    folder: str


class Modules:
    """A model's modules, which have been found to ask for nothing but what Leat does."""

    def __init__(self, configs: Configs, kind: Kind) -> None:
        self.general = configs["config_sentence_transformers.json"]
        self.general.require("model_type", kind.model_type)

        self._configs = configs
        self._modules = _find_modules(configs, kind)
        self.are_listed = bool(self._modules)
        self.transformer = _find_transformer(configs)
        self.tokenizer_arguments = self.transformer.part(*_TOKENIZER_KEYS)

        # What each call of the tokenizer is given. The first prevails.
        processing = self.transformer.part("processing_kwargs")
        self.calls = processing.part("common"), processing.part("text")

        self._check_network(kind)
        self._check_tokenizing()

    def pooler(self) -> Config | None:
        return next((self._config(each) for each in self._modules if each.name == "Pooling"), None)

    def layers(self) -> Iterator[Layer]:
        for module in self._modules:
            if module.name == "Dense":
                yield from self._dense_layers(module)
            elif module.name == "Normalize":
                self._config(module).require_known((), _ON_THE_VECTOR)
                yield NORMALIZE

    def _config(self, module: _Module) -> Config:
        return self._configs[posixpath.join(module.folder, "config.json")]

    def _dense_layers(self, module: _Module) -> Iterator[Layer]:
        config = _present(self._config(module))
        config.require_known(
            ("in_features", "out_features", "bias", "activation_function"),
            _ON_THE_VECTOR | {"use_residual": (False,)},
        )
        function = config.get("activation_function", str) or "torch.nn.Tanh"
        activation = class_name(function, "torch")
        if activation not in _ACTIVATIONS:
            raise config.refuse(f"the activation {function}", f"; it has {', '.join(_ACTIVATIONS)}")

        repository, file = self._configs.repository, f"{module.folder}/model.safetensors"
        weights = repository.find(file)
        if weights is None:
            raise NotFoundError(
                f"{repository.name} has no {file}, and Leat loads no pickled weights; "
                "sentence-transformers writes that file when it saves the model again"
            )
        yield Layer("dense", weights)
        if activation != "Identity":
            yield Layer(activation.lower())

    def _check_network(self, kind: Kind) -> None:
        transformer = self.transformer
        transformer.require_known(
            (
                *("max_seq_length", "do_lower_case", "processing_kwargs", "modality_config"),
                *("unpad_inputs", "backend", *ROLE_LENGTHS),
                *(*_TOKENIZER_KEYS, *_MODEL_KEYS, *_CONFIG_KEYS),
            ),
            {"transformer_task": (kind.task,), "module_output_name": (kind.module_output,)},
        )
        transformer.part(*_CONFIG_KEYS).require_known(("trust_remote_code", "use_cache"), {})
        transformer.part(*_MODEL_KEYS).require_known(
            ("trust_remote_code", "dtype", "torch_dtype", "attn_implementation"), {}
        )

        # With "message" among the modalities, every text goes through a chat template.
        modalities = transformer.part("modality_config")
        modalities.require("message")
        if modalities.values and "text" not in modalities.values:
            raise modalities.refuse("a modality_config without text")
        output = kind.network_output
        modalities.part("text").require_known(
            (), {"method": (kind.method,), "method_output_name": (output, [output])}
        )

        if self._configs.has("adapter_config.json"):
            raise self._configs["adapter_config.json"].refuse("an adapter over another model")

    def _check_tokenizing(self) -> None:
        # A text is never padded, so it gets what it would get alone whichever side is padded.
        self.tokenizer_arguments.require_known(
            ("model_max_length", "truncation_side", "padding_side", "trust_remote_code"),
            {"use_fast": (True,)},
        )
        for call in self.calls:
            call.require_known(
                ("max_length", "padding_side", "return_tensors"),
                {
                    "truncation": (True, "longest_first"),
                    "padding": (True, False, "longest", "do_not_pad"),
                    "add_special_tokens": (True,),
                },
            )

        # Without modules, sentence-transformers uses a chat template wherever there is one.
        if not self.are_listed:
            tokenizer = self._configs["tokenizer_config.json"]
            if tokenizer.values.get("chat_template") or self._configs.has("chat_template.jinja"):
                raise UnsupportedError(
                    f"{self._configs.repository.name} has a chat template, which Leat does not use"
                )


def _present(config: Config) -> Config:
    if not config.values:
        raise MalformedError(f"{config.place} is missing or empty, though modules.json names it")
    return config


def pooling_of(pooler: Config) -> Pooling:
    flags = [key for key in _present(pooler).values if key.startswith(_FLAG_PREFIX)]
    widths = "embedding_dimension", "word_embedding_dimension"
    pooler.require_known(("pooling_mode", "include_prompt", *widths, *flags), {})

    modes = pooler.get("pooling_mode", (str, list))
    if modes is None:
        names = [flag.removeprefix(_FLAG_PREFIX) for flag in flags if pooler.values[flag]]
        modes = [_FLAG_MODES.get(name, name) for name in names] or "mean"

    mode = modes if isinstance(modes, str) else " and ".join(map(str, modes))
    if mode not in _POOLINGS:
        raise pooler.refuse(f"{mode} pooling", f"; it has one of {', '.join(_POOLINGS)}")
    return _POOLINGS[mode]


def class_name(dotted: object, package: str) -> str:
    """A class from elsewhere keeps its whole name, since it may do anything."""
    name = str(dotted)
    return name.rpartition(".")[2] if name.startswith(f"{package}.") else f'"{name}"'


def _find_modules(configs: Configs, kind: Kind) -> list[_Module]:
    place = configs.place(MODULES_FILE)
    try:
        modules = configs.read(MODULES_FILE, list) or []
        names = [class_name(module["type"], "sentence_transformers") for module in modules]
        folders = [posixpath.normpath(module["path"]) for module in modules]
    except (KeyError, TypeError) as error:
        raise MalformedError(f"{place} has a module without a type or a path") from error

    if names[:1] == ["CLIPModel"]:  # an older name for a Transformer with two towers
        names[0] = "Transformer"
    first, later = kind.first_modules, kind.later_modules
    if names[: len(first)] != list(first[: len(names)]) or set(names[len(first) :]) - set(later):
        raise UnsupportedError(
            f"{place} has the modules {', '.join(names)}; expected no more than {', '.join(first)}"
            + (f", then any of {' and '.join(later)}" if later else "")
        )
    if folders and folders[0] != ".":
        raise UnsupportedError(
            f"{place} has its Transformer in {folders[0]}; expected it on top, where "
            "sentence-transformers puts it when it saves the model again"
        )
    if outside := [folder for folder in folders if folder.partition("/")[0] in ("", "..")]:
        raise MalformedError(f"{place} has a module in {outside[0]}, outside the model")
    return list(map(_Module, names, folders))


def _find_transformer(configs: Configs) -> Config:
    found = (configs[file] for file in _TRANSFORMER_FILES if configs[file].values)
    return next(found, configs[_TRANSFORMER_FILES[0]])
