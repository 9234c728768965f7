"""CSV as a data set and as an array."""

import csv
import gzip

import numpy as np
import pytest

NAMES = ["setosa", "Münster", "vir, ginica"]
RANDOM = np.random.default_rng(0)
LABELS = np.arange(60) % 3
FEATURES = (RANDOM.normal(size=(60, 3)) * [1, 300, 0.2] + [5, 2000, -1] + LABELS[:, None] * [4, 0, 0]).round(2)
HEADER = ["length", "mass", "tilt °", "species"]
ROWS = [[*map(str, row), NAMES[label]] for row, label in zip(FEATURES, LABELS, strict=True)]


def table(rows=ROWS, header=HEADER, delimiter=",", end="\n", quoted=False):
    def cell(text):
        return f'"{text}"' if quoted or delimiter in text else text

    return "".join(delimiter.join(map(cell, row)) + end for row in ([header] if header else []) + rows)


def numbers_as(write):
    return [[*(write(float(cell)) for cell in row[:3]), row[3]] for row in ROWS]


GERMAN = numbers_as(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")))
SAVED_FORMS = {
    "semicolons and decimal commas": table(GERMAN, delimiter=";").encode(),
    "quoted decimal commas": table(GERMAN).encode(),
    "thousands": table(numbers_as(lambda x: f"{x:,.2f}")).encode(),
    "spaced thousands": table(numbers_as(lambda x: f"{x:_.2f}".replace("_", "\xa0").replace("-", "\u2212"))).encode(),
    "exponents": table(numbers_as(lambda x: f"{x:.18e}")).encode(),
    "byte-order mark and CRLF": table(end="\r\n").encode("utf-8-sig"),
    "CR": table(end="\r").encode(),
    "UTF-16 with tabs": table(delimiter="\t", end="\r\n").encode("utf-16"),
    "UTF-16 with no mark": table().encode("utf-16-be"),
    "Windows-1252": table().encode("cp1252"),
    "all quoted": table(quoted=True).encode(),
    "spaces": table(delimiter=" ").encode(),
    "title": ("Flowers of 2024,,,\nExported,today\n\n" + table()).encode(),
    "empty rows and cells": table(end=",,\n,,,\n\n").encode(),
    "stated delimiter": ("sep=|\n" + table(delimiter="|")).encode(),
    "index": table([[str(i), *row] for i, row in enumerate(ROWS)], ["", *HEADER]).encode(),
    "joined files": (table(ROWS[:9]) + table(ROWS[9:])).encode(),
    "no last newline": table()[:-1].encode(),
    "gzip": gzip.compress(table().encode()),
}


@pytest.fixture
def write(bench):
    def save(contents, name="t.csv"):
        (bench.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return name

    return save


def test_every_saved_form_trains_the_same_model(bench, write):
    clean = bench.trained(write(table()))
    assert bench.json("inspect", "out.talus")["class_names"] == sorted(NAMES)
    assert [name for name, saved in SAVED_FORMS.items() if bench.trained(write(saved)) != clean] == []
    assert bench.trained("/dev/stdin", input=table()) == clean


def test_a_title_may_be_as_wide_as_a_narrow_table(bench, write):
    np.testing.assert_array_equal(bench.seen(write("Results, May\na,b\n1,2\n3,4\n")), [[1, 2], [3, 4]])


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
def test_numbers_of_every_length_are_pythons(bench, write, delimiter, mark):
    def number():
        whole, fraction = ("".join(map(str, RANDOM.integers(0, 10, RANDOM.geometric(0.3)))) for _ in range(2))
        return (
            "-" * RANDOM.integers(2)
            + [whole, whole, f"{whole}.{fraction}", f"{whole}.", f".{fraction}"][RANDOM.integers(5)]
        )

    rows = [[number() for _ in range(40)] for _ in range(40)]
    bench("convert", write(table(rows, None, delimiter).replace(".", mark)), "t.npy")
    assert np.load(bench.folder / "t.npy").tobytes() == np.array([[*map(float, row)] for row in rows]).tobytes()


@pytest.mark.parametrize("cell", [".", "-", "-.", "1.2.3", "1-2", "--1", "1/2", "1é"])
def test_what_only_looks_like_a_number_is_named(bench, write, cell):
    rows = [["1.5"] * 20 for _ in range(9)]
    rows[4][7] = cell
    assert "row 5, column 8" in bench("convert", write(table(rows, None)), "t.npy", status=2).stderr


def test_a_bad_cell_does_not_make_a_header_unnoticed(bench, write):
    assert (
        'row 1, column 1: "#DIV/0!"' in bench("convert", write("#DIV/0!,7,3\n4,5,6\n7,8,9\n"), "t.npy", status=2).stderr
    )
    np.testing.assert_array_equal(bench.seen(write("total,2023,2024\n4,5,6\n7,8,9\n")), [[4, 5, 6], [7, 8, 9]])
    bench.trained(write("about 1,2,a\n3,4,b\n5,6,a\n"))
    assert "row 1 is read as the header" in bench.last.stderr


def test_truth_is_a_number_in_a_feature_and_a_name_in_a_target(bench, write):
    data = write("a,b,y\nTrue,0.5,True\nFALSE,2,False\n")
    np.testing.assert_array_equal(bench.seen(data, "--features", "a,b"), [[1, 0.5], [0, 2]])
    bench.trained(data)
    assert bench.json("inspect", "out.talus")["class_names"] == ["False", "True"]


@pytest.mark.slow
def test_a_bundled_model_just_works(bench, write):
    assert bench.json("train", "mlp", "--data", write(table()))["steps"] == 200
    assert bench.json("eval", "mlp.talus", "--data", "t.csv")["accuracy"] >= 0.95


def test_features_are_standardised_and_matched_by_name(bench, write):
    bench.trained(write(table()))
    shuffled = write(table([["a note", row[2], row[0], row[1]] for row in ROWS], ["note", "tilt °", "Length", "mass"]))
    expected = (FEATURES - FEATURES.mean(axis=0)) / FEATURES.std(axis=0)
    for name in shuffled, write(table([row[:3] for row in ROWS], None), "bare.csv"):
        seen = bench.json("predict", "out.talus", name, "--output", "input")["outputs"]
        np.testing.assert_allclose(seen, expected, atol=1e-5)
    write(table(header=["length", "mas", "tilt °", "species"]))
    assert 'no column "mass", which the model was trained on; did you mean "mas"' in (
        bench("predict", "out.talus", "t.csv", status=2).stderr
    )


def test_a_test_table_is_matched_by_its_columns_and_classes(bench, write):
    last = [row for row in ROWS if row[3] == NAMES[2]]
    test = write(table([row[::-1] for row in last], HEADER[::-1]), "test.csv")
    result = bench.json("train", "mlp", "--data", write(table()), "--test", test, "--steps", 30, "--out", "out.talus")
    assert result["accuracy"] >= 0.9
    confusion = np.array(bench.json("eval", "out.talus", "--data", test)["confusion"])
    assert confusion.sum(axis=1).tolist() == [0, 0, 20]
    write(table([[*ROWS[0][:3], "setosaa"]]))
    assert 'does not know; did you mean "setosa"' in bench("eval", "out.talus", "--data", "t.csv", status=2).stderr


def test_columns_can_be_chosen_and_numbers_sort_by_value(bench, write):
    rows = [[str([10, 2, 1.0][label]), "text", *row[:3]] for row, label in zip(ROWS, LABELS, strict=True)]
    bench.trained(write(table(rows, None)), "--target", 1, "--features", "3-4")
    described = bench.json("inspect", "out.talus")
    assert (described["class_names"], described["input"]) == (["1", "2", "10"], [2])
    np.testing.assert_allclose(described["mean"], FEATURES[:, :2].mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize("targets", ["price", "price,share"])
def test_measurements_are_predicted_in_their_own_units(bench, write, targets):
    x = RANDOM.normal(size=(200, 2)).round(3)
    y = np.stack([3e5 + 5e4 * x[:, 0], 0.01 * x[:, 1]], axis=1)
    data = write(table([[*map(str, row)] for row in np.hstack([x, y])], ["a", "b", "price", "share"]))
    flags = "--target", targets, "--features", "a,b"
    whole = bench.trained(data, *flags, "--steps", 80)
    predicted = np.array(bench.json("predict", "out.talus", data)["outputs"])
    for weights in "copy.talus", "out.safetensors", "out.onnx":
        assert "bytes" not in bench("export", "out.talus", "--out", weights).stdout
        assert bench.json("predict", bench.linear, data, "--weights", weights)["outputs"] == predicted.tolist()
    bench("predict", "out.onnx", data, "--out", "p.csv")
    header, *rows = (bench.folder / "p.csv").read_text().splitlines()
    assert header == targets
    np.testing.assert_allclose(np.loadtxt(rows, delimiter=",", ndmin=2), predicted, rtol=1e-5, atol=1e-7)
    if targets == "price":
        assert 'the measurement "price"' in bench("predict", "out.talus", data, "--top", 1, status=2).stderr
    wanted = y[:, : predicted.shape[1]]
    assert (np.abs(predicted - wanted).mean(axis=0) < 0.05 * wanted.std(axis=0)).all()
    bench.trained(data, *flags, "--steps", 30)
    assert bench.trained(data, *flags, "--steps", 80, "--resume", "out.talus") == whole


def with_cell(row, column, text):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = text
    return table(rows)


@pytest.mark.parametrize(
    ("contents", "flags", "message"),
    [
        (with_cell(4, 1, ""), [], 'row 6, column 2 ("mass"): the value is missing'),
        ("Title\n\n" + with_cell(4, 1, "NA"), [], 'row 8, column 2 ("mass"): the value is missing ("NA")'),
        (with_cell(0, 0, "about 5"), [], 'row 2, column 1 ("length"): "about 5" is not a number'),
        (with_cell(9, 0, "1e39"), [], "row 11, column 1"),
        (with_cell(9, 3, ""), [], 'row 11, column 4 ("species"): the value is missing'),
        (with_cell(9, 0, "4,5"), [], "has the decimal mark ',', but other cells have '.'"),
        (table() + '1,2,3,"open\n', [], "row 62: a quote is never closed"),
        (table() + "1,2,3,a,b\n", [], "row 62 has 5 cells, but the table has 4"),
        ('a,y\n"1,234",p\n"2,500",q\n', [], "is ambiguous"),
        ("a,y\n1,0.5\n2,?\n3,1.5\n", [], 'row 3, column 2 ("y"): the value is missing'),
        ("a,y\n1,p\n2,p\n", [], 'every item has the class "p"'),
        ("a,y\n", [], "no rows of numbers"),
        (table(), ["--target", "speces"], 'did you mean "species"'),
        (table(), ["--features", "1-5"], "numbered 1 to 4"),
        (table(), ["--features", "mass,species"], '"species" is chosen twice'),
        (table(), ["--augment", "flip"], "too few spatial axes"),
    ],
    ids=range(16),
)
def test_faults_are_named(bench, write, contents, flags, message):
    assert message in bench.refused(write(contents), *flags)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_table_is_read_alike_by_any_number_of_threads(bench, write, threads):
    """It has several blocks, and quoted line breaks that make a slice begin within a row."""
    rows = [[str(i), "\n" * 200 if 9000 < i < 15000 else "note " * 8, "ab"[i % 2]] for i in range(50_000)]
    contents = table(rows, ["x", "note", "y"], end="\r\n\r\n", quoted=True)
    flags = "--features", "x", "--threads", threads
    np.testing.assert_array_equal(bench.seen(write(contents), *flags).ravel(), np.arange(50_000))
    assert "row 80003, column 1" in bench.refused(write(contents.replace('"40000"', "x")), *flags)
    assert "row 80003, column 3" in bench.refused(write(contents.replace('"a"\r\n\r\n"40001"', '\n\n"40001"')), *flags)


def test_slips_in_class_names_are_pointed_out(bench, write):
    bench.trained(write(with_cell(0, 3, "setosa.")))
    assert 'only one row has the class "setosa."' in bench.last.stderr
    bench.trained(write(table().replace("setosa", "Setosa", 2)))
    assert '"Setosa" and "setosa" are two classes' in bench.last.stderr


def test_class_names_cannot_become_formulas(bench, write):
    names = {"=1+1": "'=1+1", '@x"y': "'@x\"y", "-3": "-3"}
    cells = [name.replace('"', '""') for name in names]
    bench.trained(
        write(table([[*row[:3], cells[label]] for row, label in zip(ROWS, LABELS, strict=True)], quoted=True))
    )
    bench("predict", "out.talus", "t.csv", "--top", 3, "--out", "top.csv")
    with (bench.folder / "top.csv").open(newline="") as file:
        assert set(names.values()) <= set(list(csv.reader(file))[1])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_arrays_keep_every_bit(bench, dtype):
    """The file is longer than the reader's piece, so rows are cut across pieces."""
    values = (RANDOM.normal(size=(3000, 9)) * 10.0 ** RANDOM.integers(-30, 30, (3000, 9))).astype(dtype)
    values[5, :3] = np.nan, np.inf, -np.inf
    np.save(bench.folder / "a.npy", values)
    bench("convert", "a.npy", "a.csv")
    np.testing.assert_array_equal(np.loadtxt(bench.folder / "a.csv", delimiter=",").astype(dtype), values)
    np.savetxt(bench.folder / "b.csv", values, header="a b c d e f g h i", encoding="utf-16")
    for name in "a.csv", "b.csv":
        bench("convert", name, "b.npy")
        np.testing.assert_array_equal(np.load(bench.folder / "b.npy").astype(dtype), values)
