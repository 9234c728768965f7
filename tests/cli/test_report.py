"""--report, --tensorboard and inspect --dot, read by a browser, by TensorBoard and by Graphviz."""

import base64
import csv
import json
import os
import signal
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

NAMES = ['</script><script>document.title="ran"</script>', "<img src=x onerror=alert(1)> &amp; <!--", "naïve \u2028 猫"]


def facts_of(page):
    text = page.read_text()
    start = '<script id="facts" type="application/json">'
    return json.JSONDecoder().raw_decode(text, text.index(start) + len(start))[0]


def report(job, *flags, **options):
    result = job.train("--report", job.folder / "run.html", *flags, **options)
    return facts_of(job.folder / "run.html"), result


def pixels(picture):
    values = np.frombuffer(base64.b64decode(picture["pixels"] + "=="), np.uint8)
    return values.reshape(picture["height"], picture["width"], picture["channels"]).squeeze()


def use_table(job, labels, name="label"):
    """A table of four features, and a model of one layer. Gives the features."""
    x = np.random.default_rng(2).normal(size=(len(labels), 4)).round(3)
    with (job.folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["a", "<i>b</i>", "c", "d", name], *zip(*x.T, labels, strict=True)])
    layers = [{"type": "dense", "name": "<b>scores</b>", "units": "classes"}]
    job.write_model("small.json", {"layers": layers, "loss": "cross_entropy", "train": {"batch": 16, "steps": 12}})
    job.data = job.folder / "table.csv"
    return x


def test_the_facts_are_those_of_the_trained_model(job, quick_device):
    wrong = job.y.copy()
    wrong[::5] = (wrong[::5] + 1) % 3
    test = f"{job.inputs},{job.write_array('wrong.npy', wrong)}"
    flags = ["--device", quick_device, "--validation", job.data, "--log", job.folder / "log.csv", "--report-every", 1]
    facts, result = report(job, "--test", test, *flags)
    scores = np.array(job.talus.json("predict", job.out, job.inputs)["outputs"])
    losses, predicted = -np.log(scores[np.arange(40), wrong]), scores.argmax(1)

    found = facts["findings"]
    assert found["figures"]["accuracy"] == pytest.approx(result["accuracy"])
    pairs, counts = np.unique(np.stack([wrong, predicted], 1), axis=0, return_counts=True)
    assert found["classes"]["confusion"] == np.column_stack([pairs, counts]).tolist()
    worst = [item for item in np.argsort(-losses) if predicted[item] != wrong[item]][:24]
    assert [item["item"] for item in found["worst"]] == worst
    for shown, item in zip(found["worst"], worst, strict=True):
        assert (shown["actual"], shown["predicted"]) == (wrong[item], predicted[item])
        assert_allclose([shown["loss"], shown["predicted_score"]], [losses[item], scores[item].max()], rtol=1e-4)
        np.testing.assert_array_equal(pixels(shown["input"]), job.x[item])

    for picture, weights in zip(facts["filters"]["pictures"], load_file(job.out)["conv.weight"], strict=True):
        assert_allclose(pixels(picture), 127.5 + 127.5 * weights[0] / abs(weights).max(), atol=0.51)
    log = np.genfromtxt(job.folder / "log.csv", delimiter=",", names=True)
    assert_allclose(facts["training"], np.stack([log["step"], log["loss"], log["lr"]], 1), rtol=1e-5)
    assert [point["step"] for point in facts["validation"]] == [3, 6, 9, 10]
    nodes = facts["graph"]["nodes"]
    assert [node["inputs"] for node in nodes] == [[], [0], [1], [2], [3], [4]]
    assert nodes[1]["seconds"] > 0


def test_a_regression_is_shown_in_its_own_units(job):
    prices = np.linspace(1000, 9000, 50).round(1)
    x = use_table(job, prices, "price")
    found = report(job, "--task", "regress", "--validation", 0.4)[0]["findings"]
    predicted = np.ravel(job.talus.json("predict", job.out, job.data)["outputs"])
    items = [item["item"] for item in found["worst"]]
    assert (found["data"], len(found["sample"]), len(items)) == ("validation", 20, 20)
    assert (np.diff(abs(predicted - prices)[items]) <= 0).all()
    shown = [[*item["input"], *item["target"], *item["prediction"]] for item in found["worst"]]
    assert_allclose(shown, np.column_stack([x, prices, predicted])[items], rtol=1e-5)


def test_masks_are_shown_as_classes(job):
    masks = (job.x > 100).astype(np.uint8)
    job.data = f"{job.inputs},{job.write_array('masks.npy', masks)}"
    job.write_model("small.json", {**job.definition, "layers": [{"type": "conv", "filters": 2, "window": 1}]})
    worst = report(job)[0]["findings"]["worst"][0]
    scores = np.array(job.talus.json("predict", job.out, job.inputs)["outputs"])
    np.testing.assert_array_equal(pixels(worst["target"]), masks[worst["item"]])
    np.testing.assert_array_equal(pixels(worst["prediction"]), scores[worst["item"]].argmax(0))


@pytest.mark.optimised
def test_curves_stay_short_and_go_on_after_a_resume(job):
    job.train("--steps", 1800)
    expected = job.out.read_bytes()
    report(job, "--steps", 900)
    steps = [point[0] for point in report(job, "--steps", 1800, "--resume", job.out)[0]["training"]]
    assert steps == list(range(4, 1801, 4))
    assert job.out.read_bytes() == expected


def test_a_run_that_stops_leaves_its_curves(job):
    facts, _ = report(job, "--solver", "sgd", "--lr", 1e30, status=1)
    assert (facts["state"], facts["training"][0][0]) == ("diverged", 1)
    process = job.start("--steps", 10**9, "--checkpoint-every", 50, "--report", job.folder / "run.html")
    job.wait_for_checkpoint(process)
    process.send_signal(signal.SIGINT)
    steps = json.loads(process.communicate(timeout=60)[0])["steps"]
    facts = facts_of(job.folder / "run.html")
    assert (facts["state"], facts["training"][-1][0]) == ("interrupted", steps)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--report", "x.npy"], "end its name with .html"),
        (["--report", "absent/run.html"], "absent"),
        (["--report", "run.html", "--out", "run.html"], "both the report and the output"),
        (["--tensorboard", "x.npy"], "cannot make this folder"),
    ],
)
def test_a_wrong_name_is_refused_before_training(job, flags, words):
    assert words in job.train(*flags, cwd=job.folder, status=2)["error"]
    assert not job.out.exists()


class Drawn(HTMLParser):
    """The page once headless Chromium has run it: its tags, and the texts in each section."""

    def __init__(self, chromium, page):
        super().__init__()
        self.tags, self.texts, self.section = [], {}, "head"
        offline = ["--disable-background-networking", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr", "--dump-dom", *offline]
        command = [chromium, *flags, f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]
        run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        assert "CONSOLE" not in run.stderr
        self.feed(run.stdout)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not {"src", "href", "onerror"} & dict(attrs).keys()
        self.section = dict(attrs).get("id") or self.section

    def handle_data(self, data):
        self.texts.setdefault(self.section, []).append(data)


@pytest.mark.packages
@pytest.mark.parametrize("classes", [2, 10, 1000, 0], ids=["2", "10", "1000", "regression"])
def test_chromium_draws_the_page_and_names_stay_text(job, tool, classes):
    chromium = tool("chromium", "chromium", "chromium")
    names = [*NAMES, *(f"class {i}" for i in range(classes))][:classes]
    use_table(job, names * (1 + 30 // classes) if classes else np.linspace(0, 1, 30), NAMES[0])
    facts, _ = report(job, "--task", "classify" if classes else "regress")
    page = Drawn(chromium, job.folder / "run.html")
    assert page.tags.count("script") == 2
    assert not {"img", "b"} & set(page.tags)
    assert "small: a talus run" in page.texts["head"]
    assert "polyline" in page.tags
    assert "canvas" in page.tags
    assert "<i>b</i>" in page.texts["filters"]
    assert "<b>scores</b>" in page.texts["layers"]
    worst = facts["findings"]["worst"]
    assert sum(text.startswith("item ") for text in page.texts["mistakes"]) == len(worst) > 0
    if not classes:
        assert NAMES[0] in page.texts["predictions"]
        return
    assert set(names) <= set(page.texts["confusion"])
    assert facts["names"]["classes"][worst[0]["actual"]] in page.texts["mistakes"]


@pytest.mark.packages
def test_tensorboard_reads_the_events_of_a_resumed_run(job):
    if "tensorboard" not in os.environ.get("TALUS_TEST_REQUIRE", ""):
        pytest.importorskip("tensorboard", reason="install tensorboard with pip")
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    folder, log, early = job.folder / "runs/first", job.folder / "log.jsonl", job.folder / "early.talus"
    flags = ["--tensorboard", folder, "--log", log, "--report-every", 2, "--validation", job.data]
    job.train("--steps", 4, "--validation", job.data, "--out", early)
    job.train("--steps", 9, *flags)
    result = job.train("--steps", 12, "--resume", early, "--lr", 0.02, "--test", job.data, *flags)
    reader = EventAccumulator(str(folder)).Reload()
    rows = [json.loads(line) for line in log.read_text().splitlines()]

    def scalars(tag):
        return [(event.step, event.tensor_proto.float_val[0]) for event in reader.Tensors(tag)]

    for tag, name in [("train/loss", "loss"), ("train/lr", "lr"), ("validation/accuracy", "validation.accuracy")]:
        assert_allclose(scalars(tag), [(row["step"], row[name]) for row in rows if name in row], rtol=1e-6)
    assert_allclose(scalars("test/loss"), [(12, result["test_loss"])], rtol=1e-6)


def test_graphviz_draws_the_layers(job, tool):
    name = 'a"]; \\N &lt; <b>'
    layers = [{"type": "relu", "name": name}, {"type": "add", "inputs": [name, "input"]}, *job.definition["layers"]]
    text = job.talus("inspect", job.write_model("odd.json", {**job.definition, "layers": layers}), "--dot").stdout
    assert job.talus.json("inspect", job.folder / "odd.json", "--dot")["dot"] == text
    job.talus("inspect", job.inputs, "--dot", status=2)
    run = subprocess.run(
        [tool("dot", "graphviz", "graphviz"), "-Tjson"], input=text, capture_output=True, text=True, check=True
    )
    graph = json.loads(run.stdout)
    labels = [[part["text"] for part in node["_ldraw_"] if "text" in part] for node in graph["objects"]]
    assert run.stderr == ""
    assert labels[1] == [name, "relu 1x8x8"]
    assert ["conv", "conv 4x6x6"] in labels
    assert {(0, 1), (0, 2), (1, 2), (2, 3)} < {(edge["tail"], edge["head"]) for edge in graph["edges"]}
