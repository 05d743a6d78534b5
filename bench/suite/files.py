"""Where model files come from. All of them are kept outside the repository."""

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

MINILM = "Xenova/all-MiniLM-L6-v2"
DIGITS = Path(__file__).parents[2] / "examples" / "digits" / "digits.onnx"
TORCH_PACKAGES = ["torch>=2.9", "timm", "transformers", "onnxscript"]


class UnavailableError(FileNotFoundError):
    """The hub lacks a file, or an exporter cannot make it."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leat"


def published(repository: str, file: str = "onnx/model.onnx") -> Path:
    """A file of a repository on the Hugging Face hub."""
    try:
        return Path(hf_hub_download(repository, file))
    except EntryNotFoundError as error:
        raise UnavailableError(f"the hub does not give {file} of {repository}") from error


def exported(name: str) -> Path:
    """The ONNX file of one of the models in export.py, exported now if it is missing."""
    folder = cache_folder() / "models"
    path = folder / f"{name}.onnx"
    if path.exists():
        return path

    python = torch_python()
    print(f"exporting {path}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        subprocess.run([python, Path(__file__).with_name("export.py"), name, draft], check=True)

        # The model goes last, so that it is never there without its weights.
        for file in sorted(Path(draft).iterdir(), key=lambda file: file.name == path.name):
            file.replace(folder / file.name)
    return path


def generated(name: str, save: Callable[[Path], None]) -> Path:
    """A model that takes no time to make, and so is made anew."""
    path = cache_folder() / "models" / f"{name}.onnx"
    path.parent.mkdir(parents=True, exist_ok=True)
    save(path)
    return path


def zoo_folder() -> Path:
    folder = cache_folder() / "models" / "zoo"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def export_for_zoo(stems: list[str]) -> None:
    """Has zoo_export.py try those that it has not tried. Delete a .failed file to try it again."""
    tried = {file.stem for file in zoo_folder().iterdir() if file.suffix in (".onnx", ".failed")}
    if missing := [stem for stem in stems if stem not in tried]:
        command: list[str | Path] = [torch_python(), "-m", "suite.zoo_export", zoo_folder()]
        subprocess.run([*command, *missing], check=True, cwd=Path(__file__).parents[1])


def exported_for_zoo(stem: str) -> Path:
    export_for_zoo([stem])
    path = zoo_folder() / f"{stem}.onnx"
    if not path.exists():
        raise UnavailableError(f"its exporter fails ({path.with_suffix('.failed').read_text()})")
    return path


def made_once(name: str, save: Callable[[Path], None]) -> Path:
    path = zoo_folder() / f"{name}.onnx"
    if not path.exists():
        draft = path.with_suffix(".draft")
        save(draft)
        draft.replace(path)
    return path


def environment(name: str, packages: list[str]) -> Path:
    """The interpreter of an environment that has those packages."""
    folder = cache_folder() / name
    python = folder / "bin" / "python"
    if not (folder / "bin" / "pip").exists():
        print(f"installing {', '.join(packages)} in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, symlinks=True)

    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([python, *pip, *packages], check=True)
    return python


def torch_python(*more_packages: str) -> Path:
    """That of an environment with torch, which takes several gigabytes."""
    return environment("torchenv", [*TORCH_PACKAGES, *more_packages])
