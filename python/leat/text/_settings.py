"""How a model is meant to be used, going by the configuration files beside it."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from leat import _options
from leat._errors import FileError, InvalidArgumentError, MalformedError, UnsupportedError
from leat._hub import Repository

Pooling = Literal["mean", "first"]

_POOLINGS: dict[str, Pooling] = {"mean": "mean", "cls": "first"}

# Before it had "pooling_mode", sentence-transformers saved a flag for each mode.
_FLAG_PREFIX = "pooling_mode_"
_FLAG_MODES = {"mean_tokens": "mean", "cls_token": "cls"}

# transformers saves 1e30 for a length that it does not know.
_MOST_LENGTH = 1 << 31

_GIVEN = "as given"
_DEFAULT = "by default"


@dataclass(frozen=True)
class Settings:
    """What is done around the model. As a str, it also says where each choice came from."""

    max_length: int  # in tokens, special ones too
    pooling: Pooling | None = None  # None for a reranker
    normalize: bool = False
    sigmoid: bool = False
    prompt: str = ""  # goes before each text, or each query
    lowercase: bool = False
    truncate_left: bool = False
    origins: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        phrases = {
            "max_length": f"at most {self.max_length} tokens",
            "pooling": f"{'first-token' if self.pooling == 'first' else 'mean'} pooling",
            "normalize": "L2 normalisation" if self.normalize else "no normalisation",
            "sigmoid": "a sigmoid" if self.sigmoid else "no sigmoid",
            "prompt": f"the prompt {self.prompt!r}" if self.prompt else "no prompt",
            "lowercase": "lower case",
            "truncate_left": "cut from the left",
        }
        return ", ".join(f"{phrases[name]} ({origin})" for name, origin in self.origins.items())

    def _with(self, name: str, value: Any, origin: str) -> "Settings":
        return replace(self, **{name: value}, origins={**self.origins, name: origin})


class _Config:
    """One JSON object of a repository. If there is no such file, it is empty."""

    def __init__(self, repository: Repository, file: str) -> None:
        self.file = file
        self.place = f"{repository.name}: {file}"
        self.values: dict[str, Any] = _read(repository, file, dict) or {}

    def get(self, key: str, kind: type | tuple[type, ...]) -> Any:
        value = self.values.get(key)
        if value is not None and not isinstance(value, kind):
            raise MalformedError(f"{self.place} has {value!r} for {key}, which is of a wrong type")
        return value

    def length(self, key: str) -> int | None:
        value = self.get(key, (int, float))
        return int(value) if value is not None and 0 < value < _MOST_LENGTH else None

    def refuse(self, what: str, advice: str = "") -> UnsupportedError:
        return UnsupportedError(f"{self.place} asks for {what}, which Leat does not do{advice}")


def embedder_settings(
    repository: Repository,
    max_length: int | None,
    pooling: Pooling | None,
    normalize: bool | None,
    prompt: str | None,
) -> Settings:
    """An argument that is None is left to the model."""
    modules = _find_modules(repository, ("Transformer", "Pooling", "Normalize"))
    general = _Config(repository, "config_sentence_transformers.json")
    if general.get("truncate_dim", int) is not None:
        raise general.refuse("shortened vectors (truncate_dim)")

    settings = _text_settings(repository, general, max_length, prompt)
    pooler = None
    if "Pooling" in modules:
        pooler = _Config(repository, posixpath.join(modules["Pooling"], "config.json"))
        if settings.prompt and pooler.get("include_prompt", bool) is False:
            raise pooler.refuse("pooling without the prompt's tokens")

    if pooling is not None:
        settings = settings._with("pooling", pooling, _GIVEN)
    elif pooler is not None:
        settings = settings._with("pooling", _pooling_of(pooler), pooler.file)
    else:
        settings = settings._with("pooling", "mean", _DEFAULT)

    if normalize is not None:
        return settings._with("normalize", bool(normalize), _GIVEN)
    if modules:
        return settings._with("normalize", "Normalize" in modules, "modules.json")
    return settings._with("normalize", True, _DEFAULT)


def reranker_settings(
    repository: Repository, max_length: int | None, sigmoid: bool | None, prompt: str | None
) -> Settings:
    """An argument that is None is left to the model."""
    _find_modules(repository, ("Transformer",))
    general = _Config(repository, "config_sentence_transformers.json")
    settings = _text_settings(repository, general, max_length, prompt)
    if sigmoid is not None:
        return settings._with("sigmoid", bool(sigmoid), _GIVEN)

    # Three releases of sentence-transformers have had three places for it.
    model = _Config(repository, "config.json")
    for config, activation in (
        (general, general.get("activation_fn", str)),
        (model, (model.get("sentence_transformers", dict) or {}).get("activation_fn")),
        (model, model.get("sbert_ce_default_activation_function", str)),
    ):
        if activation is None:
            continue
        if _class_name(activation) not in ("Identity", "Sigmoid"):
            raise config.refuse(f"the activation {activation}", "; say whether to take a sigmoid")
        return settings._with("sigmoid", _class_name(activation) == "Sigmoid", config.file)
    return settings._with("sigmoid", True, _DEFAULT)


def _text_settings(
    repository: Repository, general: _Config, max_length: int | None, prompt: str | None
) -> Settings:
    transformer = _Config(repository, "sentence_bert_config.json")
    tokenizer = _Config(repository, "tokenizer_config.json")
    length, origin = _find_length(repository, transformer, tokenizer, max_length)
    settings = Settings(length, origins={"max_length": origin})

    if tokenizer.get("truncation_side", str) == "left":
        settings = settings._with("truncate_left", True, tokenizer.file)
    if transformer.get("do_lower_case", bool):
        settings = settings._with("lowercase", True, transformer.file)

    if prompt is not None:
        _options.encode_text(prompt, "prompt")
        return settings._with("prompt", prompt, _GIVEN)
    name = general.get("default_prompt_name", str)
    if name is None:
        return settings
    usual = (general.get("prompts", dict) or {}).get(name)
    if not isinstance(usual, str):
        raise MalformedError(f"{general.place} has no prompt {name!r}, which is its default")
    return settings._with("prompt", usual, general.file)


def _find_length(
    repository: Repository, transformer: _Config, tokenizer: _Config, given: int | None
) -> tuple[int, str]:
    """The length, and where it comes from."""
    model = _Config(repository, "config.json")
    positions = model.length("max_position_embeddings")
    if given is not None:
        length = _options.optional_count(given, "max_length", _MOST_LENGTH)
        if positions is not None and length > positions:
            raise InvalidArgumentError(
                f"the maximum length is {length}; expected at most {positions}, "
                f"the positions that {repository.name} has"
            )
        return length, _GIVEN

    if (stated := transformer.length("max_seq_length")) is not None:
        return stated, transformer.file
    limits = [(tokenizer.length("model_max_length"), tokenizer.file), (positions, model.file)]
    known = [(length, file) for length, file in limits if length is not None]
    if not known:
        raise InvalidArgumentError(
            f"{repository.name} does not say how many tokens it takes; give a maximum length"
        )
    return min(known, key=lambda limit: limit[0])


def _find_modules(repository: Repository, known: tuple[str, ...]) -> dict[str, str]:
    """The folder of each module in modules.json, by its class. They must be as in `known`."""
    place = f"{repository.name}: modules.json"
    try:
        modules = _read(repository, "modules.json", list) or []
        names = [_class_name(module["type"]) for module in modules]
        folders = [posixpath.normpath(module["path"]) for module in modules]
    except (KeyError, TypeError) as error:
        raise MalformedError(f"{place} has a module without a type or a path") from error

    if names != list(known[: len(names)]):
        raise UnsupportedError(
            f"{place} has the modules {', '.join(names)}; expected no more than {', '.join(known)}"
        )
    if folders and folders[0] != ".":
        raise UnsupportedError(f"{place} has its Transformer in {folders[0]}; expected it on top")
    return dict(zip(names, folders, strict=True))


def _pooling_of(pooler: _Config) -> Pooling:
    if not pooler.values:
        raise MalformedError(f"{pooler.place} is missing or empty, though modules.json names it")

    modes = pooler.get("pooling_mode", (str, list))
    if modes is None:
        flags = [key for key, on in pooler.values.items() if key.startswith(_FLAG_PREFIX) and on]
        names = [flag.removeprefix(_FLAG_PREFIX) for flag in flags]
        modes = [_FLAG_MODES.get(name, name) for name in names] or "mean"

    mode = modes if isinstance(modes, str) else " and ".join(map(str, modes))
    if mode not in _POOLINGS:
        raise pooler.refuse(f"{mode} pooling", "; it pools by the mean or the first token")
    return _POOLINGS[mode]


def _class_name(dotted: object) -> str:
    return str(dotted).rpartition(".")[2]


def _read(repository: Repository, file: str, kind: type) -> Any:
    """None if there is no such file."""
    path = repository.find(file)
    if path is None:
        return None
    try:
        value = json.loads(path.read_bytes())
    except OSError as error:
        raise FileError(f"{repository.name}: cannot read {file}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"{repository.name}: {file} is not JSON: {error}") from error
    if not isinstance(value, kind):
        expected = "a list" if kind is list else "an object"
        raise MalformedError(f"{repository.name}: {file} does not hold {expected}")
    return value
