"""DFT, STFT, the cosine windows and MelWeightMatrix."""

import numpy as np
import pytest

import leat
from harness import check, random, run, run_reference


def as_parts(z):
    return np.stack([z.real, z.imag], axis=-1)


def as_complex(x):
    return x[..., 0] + 1j * x[..., 1]


@pytest.mark.parametrize("length", [1, 2, 3, 64, 97, 400])
def test_any_length_both_ways(length):
    x = random((2, length, 3, 2), np.float64)
    for inverse, transform in enumerate([np.fft.fft, np.fft.ifft]):
        expected = as_parts(transform(as_complex(x), axis=1))
        check("DFT", [x], opset=17, inverse=inverse, expected=expected)


@pytest.mark.parametrize("length", [None, 5, 8, 17])
def test_one_side_cut_or_padded(length):
    x = random((3, 7, 2, 2), np.float64)
    steering = [None if length is None else np.int64(length), np.int64(-3)]
    expected = as_parts(np.fft.rfft(x[..., 0], length, axis=1))
    check("DFT", [x[..., :1], *steering], onesided=1, expected=expected)
    expected = np.fft.irfft(as_complex(x), length, axis=1)[..., None]
    check("DFT", [x, *steering], constants=[1, 2], onesided=1, inverse=1, expected=expected)


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
def test_frames(parts, onesided):
    x, window = random((2, 50, parts)), random(12, seed=1)
    signal = as_complex(x) if parts == 2 else x[..., 0]
    frames = np.lib.stride_tricks.sliding_window_view(signal, 12, axis=1)[:, ::5] * window
    expected = as_parts((np.fft.rfft if onesided else np.fft.fft)(frames)).astype(np.float32)
    check("STFT", [x, np.int64(5), window], constants=[1, 2], onesided=onesided, expected=expected)


def assert_plus_zeros(parts):
    assert parts.size > 0 and not parts.any() and not np.signbit(parts).any()


def real_bins(length):
    return [0] if length % 2 else [0, length // 2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [1, 2, 3, 16, 20, 21, 400])
def test_bins_that_are_real_by_symmetry(length, dtype):
    x = random((30, length, 1), dtype)
    for signal, inverse, onesided in [(x, 0, 0), (x, 0, 1), (x, 1, 0), (x * [1, -0.0], 1, 0)]:
        (y,) = run("DFT", [signal.astype(dtype)], opset=17, inverse=inverse, onesided=onesided)
        assert_plus_zeros(y[:, real_bins(length), 1])

    for onesided in (0, 1):
        inputs = [x.reshape(1, -1, 1), np.int64(length), np.ones(length, dtype)]
        (y,) = run("STFT", inputs, onesided=onesided)
        phases = np.arctan2(y[0, ..., 1], y[0, ..., 0])[:, real_bins(length)]
        expected = np.angle(np.fft.rfft(x[..., 0]))[:, real_bins(length)]
        np.testing.assert_allclose(phases, abs(expected), rtol=1e-6)


@pytest.mark.parametrize("length", [16, 20, 21])
def test_a_mirrored_signal_has_a_real_transform_and_silence_has_no_phase(length):
    half = as_complex(random((5, length, 2), np.float64))
    x = half + np.roll(half[:, ::-1], 1, axis=1).conj()
    for inverse, transform in enumerate([np.fft.fft, np.fft.ifft]):
        expected = as_parts(transform(x))
        (y,) = check("DFT", [as_parts(x)], opset=17, inverse=inverse, expected=expected)
        assert_plus_zeros(y[..., 1])
        assert_plus_zeros(run("DFT", [np.zeros((1, length, 1))], opset=17, inverse=inverse)[0])


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows(op, periodic):
    check(op, [np.int64(11)], periodic=periodic)


def test_a_hamming_window_has_its_own_terms_from_opset_29():
    expected = np.hamming(11).astype(np.float32)
    check("HammingWindow", [np.int64(11)], opset=29, periodic=0, expected=expected)


@pytest.mark.parametrize("bands", [8, 80])
def test_mel_weights(bands):
    inputs = [*map(np.int64, (bands, 400, 16000)), np.float32(20), np.float32(8000)]
    check("MelWeightMatrix", inputs, expected=run_reference)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "words"),
    [
        ("DFT", [random((2, 4, 3))], {}, "last axis of 3; expected 1 or 2"),
        ("DFT", [random((2, 4, 2))], {"onesided": 1}, "expected 1, since"),
        ("DFT", [random((2, 4, 2)), np.int64(0)], {}, "dft_length is 0"),
        ("DFT", [random((2, 4, 2)), None, np.int64(-1)], {}, "the last axis"),
        ("STFT", [random((1, 4, 1)), np.int64(0)], {}, "frame_step is 0"),
        ("STFT", [random((1, 4, 1)), np.int64(1), random(5)], {}, "a frame has length 5"),
        ("HannWindow", [np.int64(-1)], {}, "size is -1"),
    ],
)
def test_wrong_nodes_are_refused(op, inputs, attributes, words):
    with pytest.raises(leat.Error, match=words):
        run(op, inputs, **attributes)
