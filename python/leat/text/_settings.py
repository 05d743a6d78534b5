"""How a model is meant to be used, going by its configuration files or those of its original."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from leat import _options
from leat._errors import InvalidArgumentError, MalformedError
from leat.text._configs import MOST_LENGTH, Config, Configs, settings_of
from leat.text._modules import (
    EMBEDDER,
    MODULES_FILE,
    RERANKER,
    ROLE_LENGTHS,
    Modules,
    Pooling,
    class_name,
    pooling_of,
)

_GIVEN = "as given"
_DEFAULT = "by default"

# In these values of model_type, the first position is the one after the padding token's id.
_POSITIONS_AFTER_PADDING = (
    *("roberta", "roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "camembert"),
    *("mpnet", "longformer", "data2vec-text"),
)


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


def embedder_settings(
    model: Configs,
    max_length: int | None,
    pooling: Pooling | None,
    normalize: bool | None,
    prompt: str | None,
) -> Settings:
    """An argument that is None is left to the model."""
    options = {
        "length": max_length,
        "pooling": pooling,
        "normalisation": normalize,
        "prompt": prompt,
    }
    with settings_of(model, options) as configs:
        modules = Modules(configs, EMBEDDER)
        settings = _text_settings(model, configs, modules, max_length, prompt)
        pooler = modules.config("Pooling") if "Pooling" in modules.folders else None

    if pooler is not None and settings.prompt and pooler.get("include_prompt", bool) is False:
        raise pooler.refuse("pooling without the prompt's tokens")
    if pooling is not None:
        settings = settings._with("pooling", pooling, _GIVEN)
    elif pooler is not None:
        settings = settings._with("pooling", pooling_of(pooler), pooler.file)
    else:
        raise InvalidArgumentError(
            f"{model.repository.name} does not say how to pool its tokens; give "
            'the option "pooling" as mean or first, or name the model that it is a copy of, '
            'with this one as the option "onnx"'
        )

    if normalize is not None:
        return settings._with("normalize", bool(normalize), _GIVEN)
    if modules.folders:
        has_module = "Normalize" in modules.folders
        return settings._with("normalize", has_module, configs.origin(MODULES_FILE))
    return settings._with("normalize", True, _DEFAULT)


def reranker_settings(
    model: Configs, max_length: int | None, sigmoid: bool | None, prompt: str | None
) -> Settings:
    """An argument that is None is left to the model."""
    options = {"length": max_length, "sigmoid": sigmoid, "prompt": prompt}
    with settings_of(model, options) as configs:
        modules = Modules(configs, RERANKER)
        settings = _text_settings(model, configs, modules, max_length, prompt)
        network = configs["config.json"]
    if sigmoid is not None:
        return settings._with("sigmoid", bool(sigmoid), _GIVEN)

    # Three releases of sentence-transformers have had three places for it.
    for config, key in (
        (modules.general, "activation_fn"),
        (network.part("sentence_transformers"), "activation_fn"),
        (network, "sbert_ce_default_activation_function"),
    ):
        if (activation := config.get(key, str)) is None:
            continue
        name = class_name(activation, "torch")
        if name not in ("Identity", "Sigmoid"):
            raise config.refuse(f"the activation {activation}", "; say whether to take a sigmoid")
        return settings._with("sigmoid", name == "Sigmoid", config.file)
    return settings._with("sigmoid", True, _DEFAULT)


def classifier_settings(model: Configs, max_length: int | None) -> Settings:
    """As in transformers' pipelines, which read none of sentence-transformers' files."""
    if max_length is None:
        length, origin = _usual_length(model)
    else:
        length, origin = _checked_length(model, max_length), _GIVEN
    return _with_side(Settings(length, origins={"max_length": origin}), model, model)


def _text_settings(
    model: Configs, configs: Configs, modules: Modules, max_length: int | None, prompt: str | None
) -> Settings:
    length, origin = _find_length(configs, modules, max_length)
    settings = Settings(length, origins={"max_length": origin})
    settings = _with_side(settings, model, configs, modules.tokenizer_arguments)
    if modules.transformer.get("do_lower_case", bool):
        settings = settings._with("lowercase", True, modules.transformer.file)

    if prompt is not None:
        _options.encode_text(prompt, "prompt")
        return settings._with("prompt", prompt, _GIVEN)
    general = modules.general
    name = general.get("default_prompt_name", str)
    if name is None:
        return settings
    prompts = general.part("prompts")
    if name not in prompts.values:
        raise MalformedError(f"{general.place} has no prompt {name!r}, which is its default")
    return settings._with("prompt", prompts.get(name, str) or "", general.file)


def _find_length(configs: Configs, modules: Modules, given: int | None) -> tuple[int, str]:
    """The length, and where it comes from."""
    if given is not None:
        return _checked_length(configs, given), _GIVEN

    transformer = modules.transformer
    for key in ROLE_LENGTHS:
        if (of_role := transformer.length(key)) is not None:
            raise transformer.refuse(
                f"a length that depends on a text's role ({key} = {of_role})",
                '; give the option "max_length"',
            )

    for stated in (
        *(call.length("max_length") for call in modules.calls),
        modules.tokenizer_arguments.length("model_max_length"),
        transformer.length("max_seq_length"),
    ):
        if stated is None:
            continue
        # Some models state all of their positions, those that no token can have too.
        network = configs["config.json"]
        positions = _usable_positions(network)
        if positions is not None and positions < stated <= positions + _first_position(network):
            return positions, network.file
        return stated, transformer.file
    return _usual_length(configs)


def _first_position(network: Config) -> int:
    if network.get("model_type", str) not in _POSITIONS_AFTER_PADDING:
        return 0
    padding: int | None = network.get("pad_token_id", int)
    return 2 if padding is None else padding + 1


def _usable_positions(network: Config) -> int | None:
    positions = network.length("max_position_embeddings")
    return None if positions is None else positions - _first_position(network)


def _checked_length(configs: Configs, given: int) -> int:
    length = _options.optional_count(given, "max_length", MOST_LENGTH)
    positions = _usable_positions(configs["config.json"])
    if positions is not None and length > positions:
        raise InvalidArgumentError(
            f"the maximum length is {length}; expected at most {positions}, "
            f"the positions that {configs.repository.name} has"
        )
    return length


def _usual_length(configs: Configs) -> tuple[int, str]:
    """The most that both the tokenizer and the network take, and which file says so."""
    tokenizer, network = configs["tokenizer_config.json"], configs["config.json"]
    of_tokenizer = tokenizer.length("model_max_length") or tokenizer.length("max_len")
    limits = [(of_tokenizer, tokenizer.file), (_usable_positions(network), network.file)]
    known = [(length, file) for length, file in limits if length is not None]
    if not known:
        raise InvalidArgumentError(
            f"{configs.repository.name} does not say how many tokens it takes; "
            "give a maximum length"
        )
    return min(known, key=lambda limit: limit[0])


def _with_side(settings: Settings, model: Configs, configs: Configs, *first: Config) -> Settings:
    """Adds that a long text loses its start, if that is said. What `first` says prevails."""
    for config in *first, configs["tokenizer_config.json"]:
        config.require("truncation_side", "left", "right")
        if (side := config.get("truncation_side", str)) is not None:
            break
    else:
        config = model["tokenizer.json"].part("truncation")
        side = (config.get("direction", str) or "").lower()
    return settings._with("truncate_left", True, config.file) if side == "left" else settings
