"""Writes the fixtures with NumPy. Run it in this folder."""
import zipfile

import numpy as np

x = np.arange(24).reshape(2, 3, 4)
arrays = {"fortran": np.asfortranarray(x)}
for code in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split():
    arrays["little_" + code], arrays["big_" + code] = x.astype("<" + code), x.astype(">" + code)
np.savez_compressed("counting.npz", **arrays)
np.savez("odd.npz", scalar=-2.5, empty=np.zeros((0, 3)), text=np.array(["é", "cat"], ">U3"), pickled=np.array([{}]))
for version in 1, 2, 3:
    with open(f"version{version}.npy", "wb") as f:
        np.lib.format.write_array(f, x.astype("<f4"), version=(version, 0))
zipfile.ZIP64_LIMIT = 0  # the layout of a file over 4 GiB
np.savez("zip64.npz", first=x.astype("u1"), second=x.astype("i2"))
