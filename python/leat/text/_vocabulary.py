"""The tokenizer that transformers would use for a model, in the form of a tokenizer.json."""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from leat._configs import Config, Configs
from leat._errors import FileError, MalformedError, NotFoundError, UnsupportedError

_FILE = "tokenizer.json"
_CONFIG_FILE = "tokenizer_config.json"

_Part = dict[str, Any]  # of a tokenizer.json


def tokenizer_source(configs: Configs, lowercase: bool) -> bytes:
    """JSON in UTF-8. A tokenizer.json that nothing changes is given byte for byte."""
    config = configs[_CONFIG_FILE]
    config.require("split_special_tokens", False)

    is_stored = configs.has(_FILE)
    stored = configs[_FILE] if is_stored else Config(_build(configs), config.place, config.file)
    changes = _changed_steps(stored, config, lowercase)
    if is_stored and not changes:
        return _read(configs, _FILE)
    return json.dumps(stored.values | changes).encode()


# Changing a stored tokenizer

# transformers lets tokenizer_config.json overrule some steps of tokenizer.json, unless the class is
# one of these. By a step's place and type: the setting, and the step's field that takes it.
_PLAIN_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")
_OVERRULED = {
    ("normalizer", "BertNormalizer"): {
        "do_lower_case": "lowercase",
        "strip_accents": "strip_accents",
        "tokenize_chinese_chars": "handle_chinese_chars",
    },
    ("pre_tokenizer", "ByteLevel"): {"add_prefix_space": "add_prefix_space"},
}
_LOWERCASE = {"type": "Lowercase"}


def _changed_steps(stored: Config, config: Config, lowercase: bool) -> _Part:
    """The steps of tokenizer.json that other files change, as they should be."""
    steps = {place: stored.get(place, dict) for place in ("normalizer", "pre_tokenizer")}
    if config.get("tokenizer_class", str) not in _PLAIN_CLASSES:
        for (place, kind), fields in _OVERRULED.items():
            if steps[place] and steps[place].get("type") == kind:
                said = fields.keys() & config.values.keys()
                steps[place] = steps[place] | {fields[key]: config.get(key, bool) for key in said}

    # As a step, and not on the text, it spares special tokens such as "[SEP]".
    if lowercase:
        present = [steps["normalizer"]] if steps["normalizer"] else []
        if present and present[0].get("type") == "Sequence":
            present = present[0].get("normalizers", [])
        if _LOWERCASE not in present:
            steps["normalizer"] = {"type": "Sequence", "normalizers": [_LOWERCASE, *present]}
    return {place: step for place, step in steps.items() if step != stored.values.get(place)}


# Reading a vocabulary

# Unicode's White_Space. Python's own idea of it has four control characters more.
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def _read(configs: Configs, file: str) -> bytes:
    path = configs.repository.find(file)
    if path is None:
        raise NotFoundError(f"{configs.repository.name} has no {_FILE}, nor a {file} to make one")
    try:
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"{configs.place(file)} cannot be read: {error.strerror}") from error


def _lines(configs: Configs, file: str) -> list[str]:
    """Only a line feed ends a line: U+2028 and its like are tokens in some vocabularies."""
    try:
        text = _read(configs, file).decode("utf-8-sig")
    except UnicodeError as error:
        raise MalformedError(f"{configs.place(file)} is not UTF-8: {error}") from error
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def _word_pieces(configs: Configs) -> _Part:
    lines = _lines(configs, "vocab.txt")
    return {
        "type": "WordPiece",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {line.rstrip(WHITE_SPACE): index for index, line in enumerate(lines)},
    }


def _byte_pairs(configs: Configs) -> _Part:
    merges = []
    for number, line in enumerate(_lines(configs, "merges.txt"), 1):
        if not line or line.startswith("#version"):
            continue
        if len(pair := line.split(" ")) != 2:
            raise MalformedError(
                f"{configs.place('merges.txt')} has {line!r:.60} on line {number}; "
                "expected two tokens"
            )
        merges.append(pair)

    vocabulary = configs.read("vocab.json", dict)
    if vocabulary is None:
        raise NotFoundError(f"{configs.repository.name} has merges.txt, but no vocab.json")
    return {"type": "BPE", "vocab": vocabulary, "merges": merges}


# Tokens that are matched whole, before a text is split

_ROLES = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
_TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def _token(saved: object, config: Config, **usual: bool) -> _Part:
    """`saved` is a token's text, or an object with that and some of its flags."""
    fields = saved if isinstance(saved, dict) else {"content": saved, **usual}
    if not isinstance(fields.get("content"), str):
        raise MalformedError(f"{config.place} has {saved!r:.60} for a token; expected its text")
    fields = {"normalized": not fields.get("special")} | fields
    return {"content": fields["content"]} | {flag: bool(fields.get(flag)) for flag in _TOKEN_FLAGS}


def _special_token(saved: object, config: Config, lstrip: bool = False) -> _Part:
    marked = saved | {"special": True} if isinstance(saved, dict) else saved
    return _token(marked, config, special=True, lstrip=lstrip)


class _AddedTokens:
    """Those that the files list or name, numbered as transformers numbers them."""

    def __init__(self, configs: Configs, family: "_Family", vocabulary: Mapping[str, int]) -> None:
        config = configs[_CONFIG_FILE]
        has_list = "added_tokens_decoder" in config.values  # which replaces two older files
        if not has_list:
            named = config.values | configs["special_tokens_map.json"].values
            config = Config(named, config.place, config.file)

        self._config = config
        self._roles = {
            role: _special_token(saved, config, lstrip=role in family.space_takers)
            for role in _ROLES
            if (saved := config.values.get(role, family.tokens.get(role)))
        }
        special = [*self._roles.values(), *self._other_special_tokens()]
        listed = self._listed() if has_list else self._older(configs["added_tokens.json"], special)

        # A token that the vocabulary lacks takes the next number, whichever it was saved with.
        new_ids = count(len(vocabulary))
        self.by_text: dict[str, _Part] = {}
        for token in (*listed, *special):
            if (text := token["content"]) and text not in self.by_text:
                number = vocabulary[text] if text in vocabulary else next(new_ids)
                self.by_text[text] = {"id": number, **token}

    def has(self, role: str) -> bool:
        return role in self._roles

    def __getitem__(self, role: str) -> tuple[str, int]:
        """The text and the id of a token such as "cls_token"."""
        token = self.by_text.get(self._roles[role]["content"]) if self.has(role) else None
        if token is None:
            raise MalformedError(f"{self._config.place} has no {role}, which its tokenizer needs")
        return token["content"], token["id"]

    def _other_special_tokens(self) -> list[_Part]:
        config = self._config
        named = [
            saved
            for key, saved in config.values.items()
            if key.endswith("_token") and key not in _ROLES and isinstance(saved, str | dict)
        ]
        extra = config.get("extra_special_tokens", (list, dict))
        if isinstance(extra, dict):
            named, extra = [*named, *extra.values()], None
        extra = extra or config.get("additional_special_tokens", list) or []
        return [_special_token(saved, config) for saved in (*named, *extra)]

    def _listed(self) -> Iterator[_Part]:
        tokens = self._config.part("added_tokens_decoder").values
        if not all(map(str.isdecimal, tokens)):
            raise MalformedError(f"{self._config.place} has an added token without a number")
        return (_token(tokens[number], self._config) for number in sorted(tokens, key=int))

    @staticmethod
    def _older(numbers: Config, special: list[_Part]) -> Iterator[_Part]:
        special_texts = {token["content"] for token in special}
        for text in sorted(numbers.values, key=lambda text: numbers.get(text, int) or 0):
            yield _token(text, numbers, special=text in special_texts)


# The steps of transformers' classes


def _flag(config: Config, key: str, usual: bool = False) -> bool:
    value: bool | None = config.get(key, bool)
    return usual if value is None else value


def _byte_level(add_prefix_space: bool, use_regex: bool = True) -> _Part:
    fields = {"add_prefix_space": add_prefix_space, "trim_offsets": True, "use_regex": use_regex}
    return {"type": "ByteLevel", **fields}


def _split_then(pattern: str, behavior: str, invert: bool, then: _Part) -> _Part:
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}
    return {"type": "Sequence", "pretokenizers": [split, then]}


def _template(tokens: _AddedTokens, first: list[str], second: list[str], second_type: int) -> _Part:
    """`first` and `second` are what each text of a pair becomes: "A" or "B" among roles."""

    def pieces(names: list[str], type_id: int) -> list[_Part]:
        return [
            {"Sequence": {"id": name, "type_id": type_id}}
            if name in ("A", "B")
            else {"SpecialToken": {"id": tokens[name][0], "type_id": type_id}}
            for name in names
        ]

    used = dict(tokens[name] for name in (*first, *second) if name in _ROLES)
    return {
        "type": "TemplateProcessing",
        "single": pieces(first, 0),
        "pair": pieces(first, 0) + pieces(second, second_type),
        "special_tokens": {
            text: {"id": text, "ids": [number], "tokens": [text]} for text, number in used.items()
        },
    }


def _roberta_ends(
    start: tuple[str, int], end: tuple[str, int], trim_offsets: bool, add_prefix_space: bool = False
) -> _Part:
    fields = {"trim_offsets": trim_offsets, "add_prefix_space": add_prefix_space}
    return {"type": "RobertaProcessing", "sep": end, "cls": start, **fields}


def _bert(config: Config, tokens: _AddedTokens) -> _Part:
    config.require("do_basic_tokenize", True)
    config.require("never_split", [])
    return {
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": _flag(config, "tokenize_chinese_chars", usual=True),
            "strip_accents": config.get("strip_accents", bool),
            "lowercase": _flag(config, "do_lower_case", usual=True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"unk_token": tokens["unk_token"][0]},
        "post_processor": _template(tokens, ["cls_token", "A", "sep_token"], ["B", "sep_token"], 1),
    }


def _mpnet(config: Config, tokens: _AddedTokens) -> _Part:
    ends = _roberta_ends(tokens["cls_token"], tokens["sep_token"], trim_offsets=True)
    return _bert(config, tokens) | {"post_processor": ends}


def _gpt2(config: Config, tokens: _AddedTokens) -> _Part:
    start, end = (
        [role] if _flag(config, f"add_{role}") and tokens.has(role) else []
        for role in ("bos_token", "eos_token")
    )
    return {
        "pre_tokenizer": _byte_level(_flag(config, "add_prefix_space")),
        "post_processor": _template(tokens, [*start, "A", *end], [*start, "B", *end], 1),
    }


def _roberta(config: Config, tokens: _AddedTokens) -> _Part:
    flags = _flag(config, "trim_offsets", usual=True), _flag(config, "add_prefix_space")
    ends = _roberta_ends(tokens["cls_token"], tokens["sep_token"], *flags)
    return _gpt2(config, tokens) | {"post_processor": ends}


def _deberta(config: Config, tokens: _AddedTokens) -> _Part:
    ends = _template(tokens, ["cls_token", "A", "sep_token"], ["sep_token", "B", "sep_token"], 0)
    return _gpt2(config, tokens) | {"post_processor": ends}


def _qwen2(config: Config, tokens: _AddedTokens) -> _Part:
    words = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
        r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    to_bytes = _byte_level(_flag(config, "add_prefix_space"), use_regex=False)
    return _gpt2(config, tokens) | {
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": _split_then(words, "Isolated", False, to_bytes),
    }


def _clip(_: Config, tokens: _AddedTokens) -> _Part:
    words = (
        r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d"
        r"|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
    )
    one_space = {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "}
    return {
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, one_space, _LOWERCASE]},
        "pre_tokenizer": _split_then(words, "Removed", True, _byte_level(False)),
        "model": {"unk_token": tokens["unk_token"][0], "end_of_word_suffix": "</w>"},
        "post_processor": _roberta_ends(tokens["bos_token"], tokens["eos_token"], False),
    }


class _Family(NamedTuple):
    """Classes of transformers that tokenise alike."""

    classes: str  # without "Tokenizer"
    model_types: str  # of config.json, which decides if no class is named
    read_model: Callable[[Configs], _Part]
    steps: Callable[[Config, _AddedTokens], _Part]
    tokens: Mapping[str, str]  # by role, unless the files name others
    space_takers: tuple[str, ...] = ()  # the roles whose token takes in the space before it


def _by_role(**texts: str) -> dict[str, str]:
    return {f"{role}_token": text for role, text in texts.items()}


_END_OF_TEXT = "<|endoftext|>"
_SQUARE = _by_role(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_ANGLED = _by_role(bos="<s>", eos="</s>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")

_FAMILIES = (
    _Family(
        "Bert DistilBert Electra ConvBert MobileBert SqueezeBert",
        "bert distilbert electra convbert squeezebert ernie megatron-bert nomic_bert",
        _word_pieces,
        _bert,
        _SQUARE,
    ),
    _Family(
        "MPNet", "mpnet", _word_pieces, _mpnet, _ANGLED | _by_role(unk="[UNK]"), ("mask_token",)
    ),
    _Family(
        "Roberta Bart Longformer",
        "roberta roberta-prelayernorm bart longformer data2vec-text",
        _byte_pairs,
        _roberta,
        _ANGLED | _by_role(unk="<unk>"),
    ),
    _Family(
        "GPT2",
        "gpt2 gpt_neo gptj opt",
        _byte_pairs,
        _gpt2,
        _by_role(bos=_END_OF_TEXT, eos=_END_OF_TEXT, unk=_END_OF_TEXT),
    ),
    _Family(
        "Deberta", "deberta", _byte_pairs, _deberta, _SQUARE | _by_role(bos="[CLS]", eos="[SEP]")
    ),
    _Family(
        "Qwen2",
        "qwen2 qwen3",
        _byte_pairs,
        _qwen2,
        _by_role(eos=_END_OF_TEXT, unk=_END_OF_TEXT, pad=_END_OF_TEXT),
    ),
    _Family(
        "CLIP",
        "clip",
        _byte_pairs,
        _clip,
        _by_role(bos="<|startoftext|>", eos=_END_OF_TEXT, unk=_END_OF_TEXT, pad=_END_OF_TEXT),
    ),
)


def _find_family(configs: Configs) -> _Family:
    config, network = configs[_CONFIG_FILE], configs["config.json"]
    class_name = config.get("tokenizer_class", str) or network.get("tokenizer_class", str)
    model_type = network.get("model_type", str)
    if class_name is None and model_type is None:
        raise NotFoundError(f"{configs.repository.name} has no {_FILE}, and names no tokenizer")

    for family in _FAMILIES:
        if class_name is None:
            if model_type in family.model_types.split():
                return family
        elif class_name.removesuffix("Fast").removesuffix("Tokenizer") in family.classes.split():
            return family
    wanted = f"a {class_name}" if class_name else f'a tokenizer for the model_type "{model_type}"'
    raise UnsupportedError(
        f"{configs.repository.name} has no {_FILE}, and Leat cannot make {wanted} from other "
        "files, such as a SentencePiece model; AutoTokenizer's save_pretrained writes that file "
        "for most classes"
    )


def _build(configs: Configs) -> _Part:
    config = configs[_CONFIG_FILE]
    family = _find_family(configs)
    config.require("auto_map")  # a class in the model's own code

    model = family.read_model(configs)
    tokens = _AddedTokens(configs, family, model["vocab"])
    steps = family.steps(config, tokens)
    return {
        "version": "1.0",
        "added_tokens": sorted(tokens.by_text.values(), key=lambda token: token["id"]),
        **steps,
        "model": model | steps.get("model", {}),
    }
