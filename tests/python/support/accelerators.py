"""The accelerators that tests run on."""

import json
import os
from pathlib import Path

import pytest

import leat


def need(device):
    """Gives the first device of a back end. Only OpenCL must be there, and only in CI."""
    if leat.device_count(device):
        return f"{device}:0"
    is_required = device == os.environ.get("LEAT_TEST_BACKEND", "opencl") and os.environ.get("CI")
    (pytest.fail if is_required else pytest.skip)(f"there is no {device} device")


def backends():
    """Without loading OpenCL while tests are collected."""
    chosen = os.environ.get("LEAT_TEST_BACKEND")
    return [chosen] if chosen else ["opencl"] + ["cuda"] * bool(leat.device_count("cuda"))


def double_environment(command_path):
    """In which CUDA is the double, and OpenCL is absent."""
    folder = str(command_path.parent / "tests" / "cuda_double")
    return {"LD_LIBRARY_PATH": folder, "OCL_ICD_VENDORS": folder, "LEAT_TEST_BACKEND": "cuda"}


def device_spans(path):
    """The name, beginning and end of each copy and launch in a trace."""
    events = [e for e in json.loads(Path(path).read_text())["traceEvents"] if e["ph"] in "be"]
    ends = {event["id"]: event["ts"] for event in events if event["ph"] == "e"}
    return [(e["name"], e["ts"], ends[e["id"]]) for e in events if e["ph"] == "b"]


def count_copies(path):
    return sum(name.startswith("copy ") for name, _, _ in device_spans(path))


def operators_on(model, device):
    counts = model.info()["operators"]["optimised"]
    return {name.removesuffix(f" on {device}"): n for name, n in counts.items() if device in name}
