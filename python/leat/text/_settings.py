"""How a model is meant to be used, going by its configuration files or those of its original."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from leat import _options
from leat._configs import MOST_LENGTH, Config, Configs, settings_of
from leat._errors import InvalidArgumentError, MalformedError
from leat._options import Pooling
from leat.text._modules import (
    EMBEDDER,
    MODULES_FILE,
    NORMALIZE,
    RERANKER,
    ROLE_LENGTHS,
    TEXT_TOWER,
    Layer,
    Modules,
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

# transformers leaves out of a text_config what is as usual.
_TOWER_DEFAULTS = {"max_position_embeddings": 77}

_POOLING_NAMES = {"first": "first-token", "last": "last-token"}


@dataclass(frozen=True)
class Settings:
    """What is done around the model. As a str, it also says where each choice came from."""

    max_length: int  # in tokens, special ones too
    pooling: Pooling | None = None  # None if the network gives no vector for each token
    normalize: bool = False
    sigmoid: bool = False
    prompt: str = ""  # goes before each text, or each query
    lowercase: bool = False
    truncate_left: bool = False
    origins: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    layers: tuple[Layer, ...] = ()  # after pooling
    dimensions: int | None = None  # kept of each vector, after the layers and before normalising
    prompt_name: str | None = field(default=None, compare=False, repr=False)

    def __repr__(self) -> str:
        """Checkpoints hold this, and theirs have no layers or dimensions unless those are used."""
        unused = [name for name in ("layers", "dimensions") if not getattr(self, name)]
        names = [each.name for each in fields(self) if each.repr and each.name not in unused]
        return f"Settings({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def __str__(self) -> str:
        prompt_name = "" if self.prompt_name is None else f" named {self.prompt_name}"
        has_prompt = self.prompt or prompt_name
        phrases = {
            "max_length": f"at most {self.max_length} tokens",
            "pooling": f"{_POOLING_NAMES.get(str(self.pooling), self.pooling)} pooling",
            "layers": f"the layers {' > '.join(layer.name for layer in self.layers)}",
            "dimensions": f"the first {self.dimensions} dimensions",
            "normalize": "L2 normalisation" if self.normalize else "no normalisation",
            "sigmoid": "a sigmoid" if self.sigmoid else "no sigmoid",
            "prompt": f"the prompt {self.prompt!r}{prompt_name}" if has_prompt else "no prompt",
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
    prompt_name: str | None = None,
    dimensions: int | None = None,
) -> Settings:
    """An argument that is None is left to the model."""
    options = {
        "length": max_length,
        "pooling": pooling,
        "normalisation": normalize,
        "prompt": prompt,
    }
    with settings_of(model, options) as configs:
        is_tower = has_two_towers(configs)
        modules = Modules(configs, TEXT_TOWER if is_tower else EMBEDDER)
        settings = _text_settings(model, configs, modules, max_length)
        settings = _with_prompt(settings, modules.general, prompt, prompt_name)
        if not is_tower:
            settings = _with_pooling(settings, model, modules.pooler(), pooling)
        elif pooling is not None:
            raise InvalidArgumentError(
                f'{model.repository.name} pools its own tokens; expected no option "pooling"'
            )
        return _with_later_steps(settings, configs, modules, normalize, dimensions)


def has_two_towers(configs: Configs) -> bool:
    """Whether the network is CLIP, which has one for texts and one for images."""
    return bool(configs["config.json"].get("model_type", str) == "clip")


def _with_pooling(
    settings: Settings, model: Configs, pooler: Config | None, given: Pooling | None
) -> Settings:
    if pooler is not None and settings.prompt and pooler.get("include_prompt", bool) is False:
        raise pooler.refuse("pooling without the prompt's tokens")
    if given is not None:
        return settings._with("pooling", given, _GIVEN)
    if pooler is not None:
        return settings._with("pooling", pooling_of(pooler), pooler.file)
    raise InvalidArgumentError(
        f"{model.repository.name} does not say how to pool its tokens; give "
        'the option "pooling" as mean, first, last or max, or name the model that it is a copy of, '
        'with this one as the option "onnx"'
    )


def _with_later_steps(
    settings: Settings,
    configs: Configs,
    modules: Modules,
    normalize: bool | None,
    dimensions: int | None,
) -> Settings:
    """Adds the layers, the cut and the normalisation."""
    listing, layers = configs.origin(MODULES_FILE), tuple(modules.layers())
    if dimensions is None:
        dimensions, cut_origin = modules.general.length("truncate_dim"), modules.general.file
    else:
        dimensions, cut_origin = _options.optional_count(dimensions, "dimensions"), _GIVEN

    # sentence-transformers cuts after all modules, so a last Normalize then stays among the layers.
    ends_normalized = layers[-1:] == (NORMALIZE,)
    normalizes_whole = ends_normalized and normalize is None and dimensions is not None
    if ends_normalized and not normalizes_whole:
        layers = layers[:-1]

    if layers:
        settings = settings._with("layers", layers, listing)
    if dimensions is not None:
        settings = settings._with("dimensions", dimensions, cut_origin)
    if normalize is not None:
        return settings._with("normalize", bool(normalize), _GIVEN)
    if not modules.are_listed:
        return settings._with("normalize", True, _DEFAULT)
    return settings if normalizes_whole else settings._with("normalize", ends_normalized, listing)


def reranker_settings(
    model: Configs,
    max_length: int | None,
    sigmoid: bool | None,
    prompt: str | None,
    prompt_name: str | None = None,
) -> Settings:
    """An argument that is None is left to the model."""
    options = {"length": max_length, "sigmoid": sigmoid, "prompt": prompt}
    with settings_of(model, options) as configs:
        modules = Modules(configs, RERANKER)
        settings = _text_settings(model, configs, modules, max_length)
        settings = _with_prompt(settings, modules.general, prompt, prompt_name)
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
    model: Configs, configs: Configs, modules: Modules, max_length: int | None
) -> Settings:
    length, origin = _find_length(configs, modules, max_length)
    settings = Settings(length, origins={"max_length": origin})
    settings = _with_side(settings, model, configs, modules.tokenizer_arguments)
    if modules.transformer.get("do_lower_case", bool):
        settings = settings._with("lowercase", True, modules.transformer.file)
    return settings


def _with_prompt(
    settings: Settings, general: Config, text: str | None, name: str | None
) -> Settings:
    if text is not None and name is not None:
        raise InvalidArgumentError("both a prompt and the name of one are given; expected one")
    if text is not None:
        _options.encode_text(text, "prompt")
        return settings._with("prompt", text, _GIVEN)

    prompts = general.part("prompts")
    if name is not None:
        _options.encode_text(name, "prompt_name")
        if name not in prompts.values:
            known = ", ".join(map(repr, prompts.values))
            advice = f"expected one of {known}" if known else 'give its text as the option "prompt"'
            raise InvalidArgumentError(f"{general.place} has no prompt named {name!r}; {advice}")
        settings = replace(settings, prompt_name=name)
    elif (name := general.get("default_prompt_name", str)) is None:
        return settings
    elif name not in prompts.values:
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
        network = _text_network(configs)
        positions = _usable_positions(network)
        if positions is not None and positions < stated <= positions + _first_position(network):
            return positions, network.file
        return stated, transformer.file
    return _usual_length(configs)


def _text_network(configs: Configs) -> Config:
    network = configs["config.json"]
    if not has_two_towers(configs):
        return network
    tower = network.part("text_config")
    return Config(_TOWER_DEFAULTS | tower.values, tower.place, tower.file, "text_config.")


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
    positions = _usable_positions(_text_network(configs))
    if positions is not None and length > positions:
        raise InvalidArgumentError(
            f"the maximum length is {length}; expected at most {positions}, "
            f"the positions that {configs.repository.name} has"
        )
    return length


def _usual_length(configs: Configs) -> tuple[int, str]:
    """The most that both the tokenizer and the network take, and which file says so."""
    tokenizer, network = configs["tokenizer_config.json"], _text_network(configs)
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
