"""Writes variants.npz: less common image files, and Pillow's RGB pixels for those that flowgrad supports.

Run it in this directory. It needs ImageMagick's convert.
"""

import io
import subprocess

import numpy as np
from PIL import Image, ImageOps

y, x = np.mgrid[:21, :27]
rgb = Image.fromarray(
    np.stack([9 * x, 12 * y, 200 - 3 * x - 4 * y], -1).astype(np.uint8)
)
arrays: dict[str, np.ndarray] = {}


def encode(image: Image.Image, file_format: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def convert(arguments: str) -> bytes:
    command = ["convert", "png:-", *arguments.split()]
    return subprocess.run(
        command, input=encode(rgb, "png"), capture_output=True, check=True
    ).stdout


def add_file(name: str, content: bytes) -> None:
    arrays[name] = np.frombuffer(content, np.uint8)


def add_supported(
    name: str, content: bytes, expected: Image.Image | None = None
) -> None:
    add_file(name, content)
    upright = expected or ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    arrays[name + ".rgb"] = np.asarray(upright.convert("RGB"))


for compression in "group3", "group4", "tiff_ccitt":
    add_supported(
        f"{compression}.tiff", encode(rgb.convert("1"), "tiff", compression=compression)
    )
add_supported(
    "group4-min-is-white.tiff", convert("-monochrome -compress group4 tiff:-")
)
add_supported("cmyk.tiff", encode(rgb.convert("CMYK"), "tiff", compression="tiff_lzw"))
for mode in "L", "RGB", "YCbCr":
    add_supported(
        f"lossy-{mode}.tiff", encode(rgb.convert(mode), "tiff", compression="jpeg")
    )
for version in "bmp", "bmp2", "bmp3":
    add_supported(f"palette-{version}.bmp", convert(f"-colors 16 {version}:-"))
    add_supported(
        f"rle-{version}.bmp", convert(f"-colors 40 -compress rle {version}:-")
    )
add_supported("rgb565.bmp", convert("-define bmp:subtype=RGB565 bmp:-"))
for mode in "1", "L", "RGB":
    add_supported(f"{mode}.pnm", encode(rgb.convert(mode), "ppm"))

exif = Image.Exif()
exif[0x0112] = 6
rotated = rgb.transpose(Image.Transpose.ROTATE_270)
add_supported("orientation.png", encode(rgb, "png", exif=exif), rotated)
add_supported(
    "orientation-gray.png",
    encode(rgb.convert("L"), "png", exif=exif),
    rotated.convert("L"),
)
prefixed = encode(
    rgb, "webp", lossless=True, exif=b"Exif\0\0" + exif.tobytes()
)  # Pillow removes one prefix
assert b"Exif\0\0" in prefixed
add_supported("orientation-prefixed.webp", prefixed, rotated)

gray = np.asarray(rgb.convert("L")).astype(np.uint16)
hot = gray * 16
hot[3, 4], gray[3, 4] = 65535, 255
add_supported(
    "12-bit.tiff",
    encode(Image.fromarray(hot), "tiff"),
    Image.fromarray(gray.astype(np.uint8)),
)
add_supported(
    "10-bit.png",
    encode(Image.fromarray(gray * 4), "png"),
    Image.fromarray(gray.astype(np.uint8)),
)
min_is_white = encode(Image.fromarray(hot), "tiff", tiffinfo={262: 0})
add_supported(
    "12-bit-min-is-white.tiff",
    min_is_white,
    Image.fromarray(255 - gray.astype(np.uint8)),
)

add_file("planar.tiff", convert("-interlace plane tiff:-"))
add_file("big.tiff", convert("tiff64:-"))
add_file("gray-alpha.tiff", encode(rgb.convert("LA"), "tiff"))
add_file(
    "extra-channel.tiff", convert("-alpha set -define tiff:alpha=unspecified tiff:-")
)
add_file("lsb.tiff", convert("-define tiff:fill-order=lsb -compress none tiff:-"))
add_file("packed-12.tiff", convert("-colorspace gray -depth 12 tiff:-"))
add_file(
    "animated.webp",
    encode(rgb, "webp", save_all=True, append_images=[ImageOps.invert(rgb)]),
)
np.savez_compressed("variants.npz", **arrays)
