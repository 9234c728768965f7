"""Writes tests/core/files/, with NumPy and safetensors. Unless its name says otherwise, a file holds VALUES."""

import gzip
import struct
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

FOLDER = Path(__file__).parent / "files"
VALUES = 5 * np.arange(24).reshape(2, 3, 4)
NAMES = {"f2": "f16", "f4": "f32", "f8": "f64"} | {f"{k}{n}": f"{k}{8 * n}" for k in "iu" for n in (1, 2, 4, 8)}

for code, name in NAMES.items():
    np.save(FOLDER / f"{name}.npy", VALUES.astype(code))
    save_file({"data": VALUES.astype(code)}, FOLDER / f"{name}.safetensors")
np.save(FOLDER / "big-endian.npy", VALUES.astype(">f8"))
np.save(FOLDER / "fortran.npy", np.asfortranarray(VALUES.astype(">i2")))
with (FOLDER / "version-3.npy").open("wb") as file:
    np.lib.format.write_array(file, VALUES.astype("f4"), version=(3, 0))
(FOLDER / "f32.npy.gz").write_bytes(gzip.compress((FOLDER / "f32.npy").read_bytes(), mtime=0))
(FOLDER / "f32.idx").write_bytes(struct.pack(">HBB3I", 0, 0x0D, 3, 2, 3, 4) + VALUES.astype(">f4").tobytes())
RECORD = struct.pack("<i3si3i", 3, b"a b", 3, 2, 3, 4)
(FOLDER / "f16.tensor").write_bytes(struct.pack("<BI", 0, 2) + RECORD + VALUES.astype("f2").tobytes())
(FOLDER / "untyped.tensor").write_bytes(RECORD + VALUES.astype("f4").tobytes())

np.save(FOLDER / "true-false.npy", np.array([True, False]))
np.save(FOLDER / "scalar-7.npy", np.float32(7))
np.save(FOLDER / "no-rows.npy", np.zeros((0, 3), "f4"))
np.save(FOLDER / "objects.npy", np.array([{}], object))
np.save(FOLDER / "records.npy", np.zeros(1, [("a", "f4")]))
np.save(FOLDER / "strings.npy", np.array(["cat"]))
np.save(FOLDER / "complex.npy", np.array([1j]))
np.savez(FOLDER / "archive.npz", x=VALUES[0, 0])
np.savez_compressed(FOLDER / "deflated.npz", x=VALUES.astype("f4"))
(FOLDER / "symmetric.mtx").write_text("%%MatrixMarket matrix array integer symmetric\n% lower half\n2 2\n1\n-2\n3\n")
(FOLDER / "general.mtx").write_text("%%MatrixMarket matrix array real general\n2 2\n1.5\n-2e-3\ninf\n4\n")
TENSORS = {"bytes": VALUES.astype("u1"), "scalar": np.array(7.0), "no rows": np.zeros((0, 3), "f4")}
save_file(TENSORS, FOLDER / "several.safetensors", {"note": 'café "au" lait\n'})
