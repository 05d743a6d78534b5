"""Random geometry for the tests of convolutions and pools."""

import numpy as np

AUTO_PADS = ("VALID", "SAME_UPPER", "SAME_LOWER")


def random_window(seed, auto_pad="NOTSET"):
    """An image's spatial sizes, and the attributes of a window that ONNX Runtime accepts on it."""
    generator = np.random.default_rng(seed)
    axes = 1 + seed % 3
    kernel = generator.integers(1, 7 - axes, axes)
    strides = generator.integers(1, 4, axes)
    dilations = generator.choice([1, 1, 2, 3], axes)
    pads = np.zeros((2, axes), int)

    if auto_pad == "NOTSET":
        pads = generator.integers(0, kernel, (2, axes))
    elif auto_pad != "VALID":
        strides = np.minimum(strides, kernel)
        dilations[:] = 1

    image = (kernel - 1) * dilations + 1 + generator.integers(0, (40, 14, 5)[axes - 1], axes)
    return image.tolist(), {
        "kernel_shape": kernel.tolist(),
        "strides": strides.tolist(),
        "dilations": dilations.tolist(),
        "pads": pads.ravel().tolist() if auto_pad == "NOTSET" else None,
        "auto_pad": auto_pad,
    }
