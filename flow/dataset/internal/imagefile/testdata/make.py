"""Writes pillow.npz: picture files, and the RGB pixels that Pillow sees in each. Run it in this folder."""
import io

import numpy as np
from PIL import Image, ImageOps

y, x = np.mgrid[:10, :14]
rgba = Image.fromarray(np.stack([18 * x, 25 * y, 200 - 6 * x - 9 * y, 19 * x], -1).astype(np.uint8))
rgb, grey = rgba.convert("RGB"), rgba.convert("L")
arrays = {}


def add(name, image, seen_as=None, edit=bytes, **options):
    file = io.BytesIO()
    image.save(file, name.split(".")[1], **options)
    file = io.BytesIO(edit(file.getvalue()))
    upright = ImageOps.exif_transpose(seen_as or Image.open(file)).convert("RGBA")
    over_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    arrays[name] = np.frombuffer(file.getvalue(), np.uint8)
    arrays[name + ".rgb"] = np.asarray(over_white.convert("RGB"))


for mode in "1", "L", "LA", "RGB", "RGBA":
    add(f"{mode}.png", rgba.convert(mode))
add("palette.png", rgb.quantize(16))
add("palette-alpha.png", rgba.quantize(16))
add("colour-key.png", rgb, transparency=(0, 0, 200))
add("16-bit.png", Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), seen_as=grey)
add("L.jpeg", grey)
add("CMYK.jpeg", rgb.convert("CMYK"))
add("progressive.jpeg", rgb, progressive=True, subsampling=0)
for orientation in range(1, 9):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x0112] = orientation
    add(f"orientation-{orientation}.jpeg", rgb, exif=exif, subsampling=0)
add("orientation.webp", rgb, exif=exif, lossless=True)
add("orientation.tiff", rgb, exif=exif, seen_as=rgb.transpose(Image.Transpose.ROTATE_90))
as_short, as_long = b"\x12\x01\x03\x00\x01", b"\x12\x01\x04\x00\x01"
add("orientation-long.jpeg", rgb, exif=exif, subsampling=0, edit=lambda file: file.replace(as_short, as_long))
assert as_long in arrays["orientation-long.jpeg"].tobytes()
for kind in "bmp", "gif", "tiff":
    for mode in "1", "L", "P", "RGB":
        add(f"{mode}.{kind}", rgb.convert(mode))
add("RGBA.tiff", rgba, compression="tiff_lzw")
add("animated.gif", rgb, save_all=True, append_images=[grey])
add("lossless.webp", rgba, lossless=True)

# Decoders enlarge subsampled colour differently, so these have little of it, under brightness of full contrast.
y, x = np.mgrid[:37, :53]
sharp = Image.fromarray(np.stack([20 + 200 * ((x % 7 == 0) | (y > x)) + x // 3 * k for k in range(3)], -1).astype(np.uint8))
add("lossy.webp", sharp, quality=95)
add("lossy-alpha.webp", Image.merge("RGBA", [*sharp.split(), Image.new("L", sharp.size, 200)]), quality=95)
for subsampling in 1, 2:
    for blocks in 1, 3, 4:
        add(f"restarts-{subsampling}-{blocks}.jpeg", sharp, progressive=True, subsampling=subsampling, restart_marker_blocks=blocks)
add("restarts-rows.jpeg", sharp, progressive=True, restart_marker_rows=1)
add("restarts-baseline.jpeg", sharp, restart_marker_blocks=3)
add("restarts-wide-tables.jpeg", sharp, progressive=True, restart_marker_blocks=3, qtables=[[9] * 63 + [300]] * 2)
np.savez_compressed("pillow.npz", **arrays)
