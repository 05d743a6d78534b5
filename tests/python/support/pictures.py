"""Seeded pictures that look a little like photographs, and files of every kind made from them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

ORIENTATION = 274


def photo(width=160, height=120, seed=0):
    """Soft colours, discs with sharp edges, and grain. Some of it is pure black or white."""
    random = np.random.default_rng(seed)
    colours = Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8))
    pixels = np.asarray(colours.resize((width, height), Image.BICUBIC)).astype(np.int16)

    y, x = np.ogrid[:height, :width]
    for across, down, share in random.random((12, 3)):
        disc = (x - across * width) ** 2 + (y - down * height) ** 2 < share * width * height / 40
        pixels[disc] = random.integers(-40, 296, 3)

    pixels += random.integers(-12, 13, pixels.shape, np.int16)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def noise(width, height, seed=0):
    """Shows the least shift or change of rounding."""
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    return Image.fromarray(pixels)


def encode(picture, format="JPEG", orientation=None, **options):
    if orientation is not None:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        options["exif"] = exif.tobytes()
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def every_kind(width=160, height=120, seed=0):
    """The bytes of files with 8 bits or fewer to a channel, by name."""
    colour, other = photo(width, height, seed), photo(width, height, seed + 1)
    grey, palette, clear = colour.convert("L"), colour.quantize(64), colour.copy()
    clear.putalpha(other.convert("L"))

    def two_frames(format):
        return encode(colour.copy(), format, save_all=True, append_images=[other.copy()])

    files = {
        "colour.jpg": encode(colour),
        "progressive.jpg": encode(colour, progressive=True, subsampling=0),
        "grey.jpg": encode(grey),
        "cmyk.jpg": encode(colour.convert("CMYK")),
        "stereo.jpg": two_frames("MPO"),
        **{f"turned-{n}.jpg": encode(colour, orientation=n) for n in range(10)},
        "colour.png": encode(colour, "PNG"),
        "grey.png": encode(grey, "PNG"),
        "bits.png": encode(colour.convert("1"), "PNG"),
        "alpha.png": encode(clear, "PNG"),
        "grey-alpha.png": encode(clear.convert("LA"), "PNG"),
        "palette.png": encode(palette, "PNG"),
        "palette-alpha.png": encode(palette, "PNG", transparency=bytes(range(0, 256, 4))),
        "keyed.png": encode(colour, "PNG", transparency=(0, 0, 0)),
        "turned.png": encode(clear, "PNG", orientation=8),
        "moving.png": two_frames("PNG"),
        "lossy.webp": encode(colour, "WEBP"),
        "alpha.webp": encode(clear, "WEBP", lossless=True),
        "turned.webp": encode(colour, "WEBP", orientation=6),
        "moving.webp": two_frames("WEBP"),
        "keyed.gif": encode(palette, "GIF", transparency=3),
        "moving.gif": two_frames("GIF"),
        "colour.bmp": encode(colour, "BMP"),
        "palette.bmp": encode(palette, "BMP"),
        "colour.ppm": encode(colour, "PPM"),
        "plain.tif": encode(colour, "TIFF"),
        "cmyk.tif": encode(colour.convert("CMYK"), "TIFF", compression="tiff_lzw"),
        "turned.tif": encode(colour, "TIFF", orientation=6),
        "pages.tif": two_frames("TIFF"),
    }
    if ".avif" in Image.registered_extensions():
        files["turned.avif"] = encode(colour, "AVIF", orientation=6, speed=10)
    return files


def claiming(width, height):
    """A PNG file of one pixel whose header gives this size."""
    data = encode(photo(1, 1), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
