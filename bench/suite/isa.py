"""The instructions that the engines may use, which LEAT_ISA narrows for the rivals too."""

import ctypes
import os

import leat
from suite import machine

NAMES = {"avx512": "AVX-512", "avx2": "AVX2", "neon": "NEON", "portable": "portable C"}
AVX512_EXTRAS = {"avx512_vnni": "VNNI", "avx512_bf16": "BF16", "amx_tile": "AMX"}
WIDER_THAN_AVX2 = {"avx512f", "avx_vnni"}

# These alone are not enough: OpenVINO gives some products to MLAS, which reads neither. MLAS is
# also ONNX Runtime's kernel library. bench/only_avx2.c caps it in both.
OPENVINO_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"}
ONLY_AVX2 = machine.BUILD / "bench" / "libonly_avx2.so"


def cap() -> str | None:
    """What LEAT_ISA holds Leat to, if this CPU has more."""
    asked = os.environ.get("LEAT_ISA")
    if asked == "avx2":
        return asked if machine.cpu_flags() & WIDER_THAN_AVX2 else None
    return "portable" if asked and leat.instruction_set() == "portable" else None


def cpu_class() -> str:
    """Such as "AVX-512 with VNNI and BF16"."""
    used = leat.instruction_set()
    extras = [name for flag, name in AVX512_EXTRAS.items() if flag in machine.cpu_flags()]
    if used != "avx512" or not extras:
        return NAMES[used]
    listed = " and ".join(filter(None, [", ".join(extras[:-1]), extras[-1]]))
    return f"{NAMES[used]} with {listed}"


def cap_rivals() -> bool:
    """Whether they now have no more than Leat has. Call it before either is imported."""
    if cap() != "avx2":
        return cap() is None

    os.environ.update(OPENVINO_AVX2)
    show_only_avx2 = ctypes.CDLL(str(ONLY_AVX2)).show_only_avx2
    show_only_avx2.restype = ctypes.c_bool
    return bool(show_only_avx2())
