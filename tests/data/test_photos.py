"""JPEG and PNG, against Pillow."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

RANDOM = np.random.default_rng(0)
FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}


def photo(width, height):
    """Smooth colours with sharp noise, so that any wrong tap shows."""
    coarse = Image.fromarray(RANDOM.integers(0, 256, (5, 6, 3), dtype=np.uint8)).resize((width, height))
    return Image.fromarray(
        np.clip(np.array(coarse) + RANDOM.integers(-60, 60, (height, width, 3)), 0, 255).astype("u1")
    )


def as_torchvision(path, side, crop, interpolation="bilinear"):
    """Resize(side) and then CenterCrop(crop)."""
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    size = [int(side * extent / min(image.size)) for extent in image.size]
    left, top = (round((extent - crop) / 2) for extent in size)
    image = image.resize(size, FILTERS[interpolation]).crop((left, top, left + crop, top + crop))
    return np.array(image).transpose(2, 0, 1)


@pytest.mark.parametrize("interpolation", FILTERS)
def test_resizing_is_pillows(bench, interpolation):
    paths = []
    for width, height in (500, 375), (97, 233), (20, 31), (40, 40), (43, 40), (900, 41):
        for extension in "jpg", "png":
            paths.append(bench.folder / f"{width}.{extension}")
            photo(width, height).save(paths[-1])
    seen = bench.seen(
        *paths, shape=[3, 32, 32], preprocessing={"resize": 40, "crop": 32, "interpolation": interpolation}
    )
    errors = np.abs(seen - [as_torchvision(path, 40, 32, interpolation) for path in paths])
    assert errors.max() <= 2
    assert errors.mean() < 0.05


def test_every_kind_of_pixel_and_rotation(bench):
    image = photo(60, 44)
    paths: list[Path] = []
    kinds: list[tuple[str, str, dict[str, object]]] = [(mode, "png", {}) for mode in ("1", "L", "LA", "P", "RGBA")]
    kinds += [("P", "png", {"transparency": 3})]
    kinds += [("L", "jpg", {}), ("CMYK", "jpg", {}), ("RGB", "jpg", {"progressive": True, "subsampling": 1})]
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        exif.endian = "<>"[orientation % 2]
        kinds += [("RGB", extension, {"exif": exif}) for extension in ("jpg", "png")]
    for mode, extension, options in kinds:
        paths.append(bench.folder / f"{len(paths)}.{extension}")
        image.convert(mode).save(paths[-1], **options)
    seen = bench.seen(*paths, shape=[3, 21, 21], preprocessing={"resize": 30, "crop": 21})
    errors = np.abs(seen - [as_torchvision(path, 30, 21) for path in paths]).max(axis=(1, 2, 3))
    assert errors.max() <= 2, errors


def test_depth_grey_and_order_of_colours(bench):
    image, deep = photo(9, 7), RANDOM.integers(0, 65536, (7, 9), dtype=np.uint16)
    image.save(bench.folder / "a.png")
    Image.fromarray(deep).save(bench.folder / "deep.png")
    expected = [[np.array(image.convert("L"))], [(deep / 257).round()]]
    np.testing.assert_array_equal(bench.seen("a.png", "deep.png", shape=[1, 7, 9]), expected)
    bgr = np.array(image)[:, :, ::-1]
    np.testing.assert_array_equal(bench.seen("a.png", preprocessing={"pixels": "bgr"})[0], bgr.transpose(2, 0, 1))
    np.testing.assert_array_equal(bench.seen("a.png", preprocessing={"pixels": "bgr_interleaved"}).ravel(), bgr.ravel())


@pytest.fixture
def folder(bench):
    """Three classes, each of its own colour."""
    for split in "train", "val":
        for colour, name in enumerate(["2", "10", "cats & dogs"]):
            (bench.folder / "photos" / split / name / "more").mkdir(parents=True)
            for i, file in enumerate(["a.JPG", "b.png", "more/c.jpeg"]):
                pixels = np.array(photo(140 + 30 * i, 150)) // 3
                pixels[:, :, colour] += 150
                Image.fromarray(pixels).save(bench.folder / "photos" / split / name / file)
    return bench.folder / "photos"


def test_a_folder_brings_its_classes_and_splits(bench, folder):
    for stray in "notes.txt", "2/Thumbs.db", "10/._a.jpg":
        (folder / "train" / stray).write_text("no photo")
    run = bench("train", "lenet", "--data", "photos", "--steps", 15, "--lr", 0.01, "--out", "out.talus")
    assert "skipped 3 stray files" in run.stderr
    assert "accuracy 100" in run.stdout
    described = bench.json("inspect", "out.talus")
    assert (described["class_names"], described["input"]) == (["2", "10", "cats & dogs"], [3, 28, 28])
    best = bench.json("predict", "out.talus", "photos/val/10", "photos/val/2/b.png", "--top", 1)["predictions"]
    assert [item[0]["label"] for item in best] == ["10", "10", "10", "2"]


def test_a_list_of_photos_trains_like_the_arrays_of_their_pixels(bench, folder):
    paths = sorted(path.relative_to(folder) for path in folder.glob("train/*/*.*"))
    (folder / "list.txt").write_text(f"{paths[0]} " + "\r\n".join(map(str, paths[1:])))
    np.save(bench.folder / "x.npy", bench.seen("photos/list.txt", shape=[3, 8, 8]).astype("u1"))
    np.save(bench.folder / "y.npy", np.arange(6) // 2)
    flags = "--input-shape", "3x8x8", "--batch", 4
    assert bench.trained("photos/list.txt,y.npy", *flags) == bench.trained("x.npy,y.npy", *flags)


def test_random_framing_resumes_exactly(bench, folder):
    flags = "--input-shape", "3x8x8", "--batch", 4, "--augment", "resize=0.08,flip"
    whole = bench.trained(folder, *flags, "--steps", 9)
    bench.trained(folder, *flags, "--steps", 4)
    assert bench.trained(folder, *flags, "--steps", 9, "--resume", "out.talus") == whole


def png_header(width, height, data=b""):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIB4x", width, height, 8)) + chunk(b"IDAT" + data)


def test_an_unreadable_photo_is_named(bench, folder):
    jpeg, png = ((folder / "train/2" / name).read_bytes() for name in ("a.JPG", "b.png"))
    for contents, message in [
        (b"", "is empty"),
        (b"<html>", "neither a JPEG nor a PNG"),
        (jpeg[: len(jpeg) // 2], "unreadable image (Premature end"),
        (png[:-200], "unreadable image (it is cut short"),
        (png_header(60000, 60000), "claims 60000 by 60000 pixels"),
        (png_header(8, 8, zlib.compress(bytes(200_000), 0)), "far more data than its pixels need"),
    ]:
        (folder / "train/10/bad.jpg").write_bytes(contents)
        stderr = bench.refused("photos", "--input-shape", "3x8x8")
        assert "photos/train/10/bad.jpg: " in stderr
        assert message in stderr
    assert "has no sub-folders of JPEG or PNG" in bench.refused("photos/val/2/more")
