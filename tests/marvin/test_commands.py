"""Marvin's command line: training by its formulas, its figures, snapshots and files."""

import re
import signal
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RATES = {
    "LR_fixed": lambda t: 1,
    "LR_step": lambda t: 0.5 ** (t // 2),
    "LR_exp": lambda t: 0.5**t,
    "LR_inv": lambda t: (1 + 0.5 * t) ** -0.75,
    "LR_poly": lambda t: (1 - t / 6) ** 0.75,
    "LR_sigmoid": lambda t: 1 / (1 + np.exp(-0.5 * (t - 2))),
    "LR_multistep": lambda t: 0.5 ** ((t >= 1) + (t >= 4)),
}


def update(solver, state, g, r, t, m=0.8, m2=0.9, delta=0.01):
    """Gives the next (u, h, h2). `m2` serves as rms_decay too."""
    u, h, h2 = state
    if solver == "SGD":
        return m * u + r * g, h, h2
    if solver == "NAG":
        return (1 + m) * (m * h + r * g) - m * h, m * h + r * g, h2
    if solver == "AdaGrad":
        return m * u + r * g / (np.sqrt(h + g * g) + delta), h + g * g, h2
    if solver == "AdaDelta":
        h = m * h + (1 - m) * g * g
        s = g * np.sqrt((h2 + delta) / (h + delta))
        return r * s, h, m * h2 + (1 - m) * s * s
    h, h2 = m * h + (1 - m) * g, m2 * h2 + (1 - m2) * g * g
    if solver == "RMSprop":
        return r * g / (np.sqrt(h2) + delta), h, h2
    return r * np.sqrt(1 - m2 ** (t + 1)) / (1 - m ** (t + 1)) * h / (np.sqrt(h2) + delta), h, h2


@pytest.mark.parametrize(
    ("solver", "policy", "more"),
    [
        ("SGD", "LR_inv", {"train_iter": 2, "GPU": [0, 1]}),
        ("NAG", "LR_step", {"regularizer": "L1"}),
        ("AdaGrad", "LR_exp", {}),
        ("AdaDelta", "LR_fixed", {"train_iter": 2}),
        ("Adam", "LR_sigmoid", {}),
        ("RMSprop", "LR_multistep", {"stepvalue": [1, 4]}),
        ("SGD", "LR_poly", {"start": 2}),
    ],
)
def test_each_solver_and_policy_follows_its_formula(folder, solver, policy, more):
    x, y, weights = folder.normal(8, 3), folder.normal(8, 2, 1, 1), [folder.normal(2, 3), folder.normal(2)]
    product = folder.layer("InnerProduct", "ip", "x", num_output=2, weight_decay_mult=3)
    loss = folder.layer("Loss", "loss", "ip y", mode="EuclideanSSE", loss_weight=0.7)
    keys = {"base_lr": 0.1, "lr_gamma": 0.5, "lr_stepsize": 2, "max_iter": 6, "weight_decay": 0.05, "delta": 0.01}
    keys |= {"momentum": 0.8, "momentum2": 0.9, "rms_decay": 0.9, "solver": solver, "lr_policy": policy} | more
    start = int(keys.pop("start", 0))
    folder.network([folder.data(2, x=x, y=y), product, loss], **keys)
    folder.write("in.marvin", list(zip(["ip.weight", "ip.bias"], weights, strict=True)))
    run = folder.run("marvin", "train", "net.json", "in.marvin", start)
    assert ("2 GPUs" in run.stderr) == ("GPU" in more)
    passes, states = more.get("train_iter", 1) * len(more.get("GPU", [0])), [(0, 0, 0)] * 2
    for t in range(start, 6):
        rows = np.arange(2 * passes * (t - start), 2 * passes * (t - start + 1)) % 8
        errors = 0.7 * (x[rows] @ weights[0].T + weights[1] - y[rows, :, 0, 0]) / 4
        for i, gradient in enumerate([errors.T @ x[rows], errors.sum(0)]):
            decayed = gradient + 0.05 * [3, 1][i] * (np.sign(weights[i]) if "regularizer" in more else weights[i])
            states[i] = update(solver, states[i], decayed, 0.1 * [1, 2][i] * RATES[policy](t), t)
            weights[i] = weights[i] - states[i][0]
    for (_, trained), expected in zip(folder.records("net.marvin"), weights, strict=True):
        assert_allclose(trained, expected, rtol=1e-4, atol=1e-5)


def test_each_loss_has_marvins_value(folder):
    x, target, w = folder.normal(4, 3, 2, 1), folder.normal(4, 3, 2, 1), folder.random.uniform(0.5, 2, (4, 3, 2, 1))
    labels, same = folder.random.integers(0, 3, (4, 1, 2, 1)), np.array([1, 0, 0, 1])
    weight, gains, by_class = folder.normal(3, 6) / 3, folder.random.uniform(size=(3, 3)), np.array([1, 2, 0.5])
    p, hot = np.exp(x) / np.exp(x).sum(1, keepdims=True), labels == np.arange(3).reshape(3, 1, 1)
    d, inside = w * (x - target), (target > 0) * 1.0
    a, b = x.reshape(4, 6) @ weight.T, target.reshape(4, 6) @ weight.T
    distance, margins = np.linalg.norm(a - b, axis=1), np.maximum(0, 1 - np.where(hot, x, -x))
    cases = [
        ("MultinomialLogistic_StableSoftmax", "p labels", {}, -np.log(p[hot]).mean()),
        (
            "MultinomialLogistic",
            "p labels w",
            {"loss_weights": by_class.tolist()},
            -(hot * w * by_class[:, None, None] * np.log(p)).sum() / 8,
        ),
        ("SmoothL1", "x target w", {}, np.where(abs(d) < 1, d * d / 2, abs(d) - 0.5).mean()),
        ("EuclideanSSE", "x target w", {"loss_weight": 3}, (d * d / 2).mean()),
        (
            "Contrastive",
            "a b same",
            {"margin": 4},
            np.where(same, distance, np.maximum(4 - distance, 0)) ** 2 @ np.ones(4) / 8,
        ),
        ("HingeL1", "x labels", {}, margins.sum() / 4),
        ("HingeL2", "x labels", {}, (margins**2).sum() / 4),
        ("SigmoidCrossEntropy", "x inside", {}, (np.logaddexp(0, x) - inside * x).sum() / 4),
        ("Infogain", "p labels gains", {}, -(np.moveaxis(gains[labels[:, 0]], 3, 1) * np.log(p)).sum() / 8),
    ]
    layers = [
        folder.data(4, x=x, target=target, labels=labels, w=w, same=same, inside=inside),
        folder.layer("Softmax", "p", "x"),
        folder.layer("InnerProduct", "ip", "x target", "a b", num_output=3, bias_term=False),
        folder.layer("Constant", "gains", data=gains.ravel().tolist()),
    ]
    folder.network(layers + [folder.layer("Loss", mode, inputs, mode=mode, **keys) for mode, inputs, keys, _ in cases])
    losses = folder.json("marvin", "test", "net.json", folder.write("w.marvin", [("ip.weight", weight)]))["losses"]
    assert_allclose([loss["loss"] for loss in losses], [case[3] for case in cases], rtol=1e-5)
    assert_allclose(losses[0]["eval"], (p.argmax(1) == labels[:, 0]).mean())
    assert (losses[3]["weight"], losses[3]["eval"]) == (3, None)


@pytest.fixture
def classifier(folder):
    """Ten items of three classes, and a network whose padded convolution sees them."""
    folder.y = (np.arange(10) % 3).reshape(10, 1, 1, 1)
    folder.x = folder.normal(10, 2, 6, 6) + 2 * (np.arange(6)[:, None] // 2 == folder.y)
    layer = folder.layer
    folder.layers = [
        folder.data(4, "Training", {"random": True}, data=folder.x, label=folder.y),
        folder.data(4, "Testing", data=folder.x, label=folder.y),
        layer("Convolution", "a/conv", "data", num_output=3, window=[3, 3], padding=[1, 1]),
        layer("Pooling", "pool", "a/conv", window=[2, 2]),
        layer("InnerProduct", "ip", "pool", "prob", num_output=3),
        layer("Softmax", "prob", "prob"),
        layer("Loss", "loss", "prob label", mode="MultinomialLogistic_StableSoftmax"),
    ]
    folder.network(folder.layers, max_iter=30, snapshot_iter=12, display_iter=10, test_interval=15, test_iter=3)
    return folder


def test_train_and_test_write_marvins_files_and_figures(classifier):
    printed = classifier.run("marvin", "train", "net.json").stdout
    assert " pool[4,3,3,3] RF[4,4] GP[2,2] OF[-1,-1]\n prob[4,3,1,1] RF[8,8] GP[0,0] OF[0,0]\n" in printed
    rates = re.findall(r"Iteration (\d+)  learning_rate = (\S+)  loss = \S+ \* 1  eval = \S+\n", printed)
    assert_allclose(
        np.array(rates, float), [[t, 0.01 * (1 + min(t, 29) / 1e4) ** -0.75] for t in (0, 10, 20, 30)], rtol=1e-5
    )
    tests = np.array(re.findall(r"Iteration (\d+)  test  loss = (\S+) \* 1  eval = (\S+)\n", printed), float)
    assert tests[:, 0].tolist() == [0, 15, 30]
    assert tests[2, 1] < tests[0, 1] / 4
    written = {path.name for path in classifier.path.glob("*.marvin")}
    assert written == {"net.marvin", "net_snapshot_12.marvin", "net_snapshot_24.marvin"}
    shapes = [(name, array.shape) for name, array in classifier.records("net.marvin")]
    assert shapes == [
        ("a/conv.weight", (3, 2, 3, 3)),
        ("a/conv.bias", (1, 3, 1, 1)),
        ("ip.weight", (3, 27)),
        ("ip.bias", (3,)),
    ]

    printed = classifier.run(
        "marvin", "test", "net.json", "net_snapshot_12.marvin,net.marvin", "prob,label", "p,y", 2
    ).stdout
    p, y = ([classifier.read(f"{name}_{part}.tensor") for part in (0, 1)] for name in "py")
    assert [part.shape for part in p] == [(8, 3, 1, 1), (2, 3, 1, 1)]
    assert_array_equal(np.concatenate(y), classifier.y)
    losses = -np.log(np.take_along_axis(np.concatenate(p), classifier.y, 1)).ravel()
    shown = np.array(re.findall(r"loss = (\S+)", printed), float)
    assert_allclose(shown, [losses[:4].mean(), losses[4:8].mean(), losses[8:].mean(), losses.mean()], rtol=1e-4)
    assert re.search(r"Average over 3 iterations  loss = \S+ \* 1  eval = 1\n", printed)
    classifier.run("export", "net.json", "--weights", "net.marvin", "--input-shape", "2x6x6", "--out", "again.marvin")
    assert (classifier.path / "again.marvin").read_bytes() == (classifier.path / "net.marvin").read_bytes()


def test_a_batch_from_the_command_line_is_the_whole_step(classifier):
    flags = ["train", "net.json", "--set", "train.train_iter=2", "--epochs", 1, "--out", "net.talus"]
    assert [classifier.json(*flags, *more)["steps"] for more in ([], ["--batch", 2])] == [2, 5]


def test_activate_cuts_the_strongest_patches(classifier):
    classifier.run("marvin", "train", "net.json")
    classifier.run("marvin", "test", "net.json", "net.marvin", "pool,a/conv", "pool,conv")
    classifier.run("marvin", "activate", "net.json", "net.marvin", "data", "pool,a/conv", "[0,2],[1]", "top_", 5, 2)
    padded = np.pad(classifier.x, [(0, 0), (0, 0), (1, 1), (1, 1)]).astype(np.float32)
    for file, name, channel, field, gap in (
        ("pool", "pool", 0, 4, 2),
        ("pool", "pool", 2, 4, 2),
        ("conv", "a_conv", 1, 3, 1),
    ):
        scores = classifier.read(file)[:8, channel]
        best = zip(*np.unravel_index(np.argsort(-scores, axis=None)[:5], scores.shape), strict=True)
        expected = [padded[n, :, i * gap : i * gap + field, j * gap : j * gap + field] for n, i, j in best]
        assert_array_equal([patch for _, patch in classifier.records(f"top_{name}_{channel}.tensor")], expected)


def test_layers_of_one_phase(folder):
    x, weight, layer = folder.normal(4, 3), folder.normal(1, 3), folder.layer
    layers = [
        folder.data(4, x=x, y=np.zeros(4)),
        layer("Activation", "a", "x", "r", mode="ReLU", phase="Training"),
        layer("Activation", "b", "x", "r", mode="TanH", phase="Testing"),
        layer("InnerProduct", "ip", "r", num_output=1, bias_term=False),
        layer("Activation", "c", "ip", "ip", mode="Sigmoid", phase="Testing"),
        layer("Loss", "loss", "ip y", mode="EuclideanSSE"),
    ]
    folder.network(layers, max_iter=1)
    printed = folder.run("marvin", "train", "net.json", folder.write("w.marvin", [("ip.weight", weight)])).stdout
    tested, trained = (float(value) for value in re.findall(r"Iteration 0 .* loss = (\S+)", printed))
    assert_allclose(trained, np.mean((np.maximum(x, 0) @ weight.T) ** 2) / 2, rtol=1e-4)
    assert_allclose(tested, np.mean((1 + np.exp(-np.tanh(x) @ weight.T)) ** -2.0) / 2, rtol=1e-4)


def test_fillers(folder):
    layer = folder.layer
    layers = [
        folder.data(2, x=folder.normal(2, 40, 3, 3), y=np.zeros(2)),
        layer("Deconvolution", "up", "x", num_output=10, window=[2, 2], bias_filler_param=0.5),
        layer("BatchNormalization", "bn", "up"),
        layer(
            "Convolution",
            "c",
            "bn",
            num_output=200,
            window=[4, 4],
            weight_filler="Gaussian",
            weight_filler_param=0.1,
            bias_filler="Xavier",
        ),
        layer("InnerProduct", "ip", "c", num_output=1),
        layer("Loss", "loss", "ip y", mode="SmoothL1"),
    ]
    folder.network(layers, max_iter=1, base_lr=0)
    folder.run("marvin", "train", "net.json")
    w = dict(folder.records("net.marvin"))
    assert_allclose(
        [abs(w[name]).max() for name in ("up.weight", "c.bias", "ip.weight")],
        np.sqrt(3 / np.array([40, 200, 200])),
        rtol=0.05,
    )
    assert_allclose(w["c.weight"].std(), 0.1, rtol=0.03)
    assert (w["bn.weight"].shape, w["up.bias"].shape) == ((1, 10, 4, 4), (1, 10, 1, 1))
    for name, value in ("up.bias", 0.5), ("bn.weight", 1), ("bn.bias", 0.001):
        assert_allclose(w[name], value, rtol=1e-6)


def test_white_space_means_nothing_in_names(classifier):
    classifier.layers[4] |= {"name": "my ip", "in": ["po ol"], "weight_filler": " Xavier"}
    classifier.network(classifier.layers, max_iter=1)
    classifier.run("marvin", "train", "net.json")
    assert "myip.bias" in dict(classifier.records("net.marvin"))
    assert classifier.run("marvin", "test", "net.json", "net.marvin").stderr == ""


def test_weights_that_do_not_fit_are_reported_and_skipped(classifier):
    bias = np.arange(3, dtype=np.float64)
    records = [("ip.bias", -bias), ("ip.bias", bias), ("ip.weight", classifier.normal(5, 27)), ("old.weight", bias)]
    classifier.write("w.marvin", records)
    with (classifier.path / "w.marvin").open("ab") as file:
        file.write(bytes(40))
    warnings = classifier.run("marvin", "train", "net.json", "w.marvin", "--set", "train.base_lr=0").stderr
    assert re.search(r'layer "ip" needs "ip.weight" to be 3x27, but it is 5x27; .* skipped', warnings)
    assert '"old.weight"' in warnings
    assert_array_equal(dict(classifier.records("net.marvin"))["ip.bias"], bias)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tran net.json", "did you mean train?"),
        ("test net.json", "usage: marvin test NETWORK WEIGHTS"),
        ("train net.json net.marvin 1x", "start iteration is a whole number"),
        ("train net.json net.marvin 30", "nothing is left"),
        ("train net.json --set train.path=null", '"path" is missing'),
        ("train net.json --set train.path=absent/net", "absent/net.marvin"),
        ("test net.json cut.marvin", "cut.marvin: is cut short"),
        ("test net.json net.marvin prb out", 'did you mean "prob"?'),
        ("test net.json net.marvin prob,pool out", "2 responses and 1 files"),
        ("test net.json net.marvin prob data.Testing.tensor", "one of the job's own files"),
        ("activate net.json net.marvin data pool [3] top 1 1", "has the channels 0 to 2, not 3"),
        ("activate net.json net.marvin data pool,prob [0] top 1 1", "a list of channels for each response"),
    ],
)
def test_bad_input(classifier, arguments, message):
    shapes = {"a/conv.weight": (3, 2, 3, 3), "a/conv.bias": (3,), "ip.weight": (3, 27), "ip.bias": (3,)}
    classifier.write("net.marvin", [(name, classifier.normal(*shape)) for name, shape in shapes.items()])
    (classifier.path / "cut.marvin").write_bytes((classifier.path / "net.marvin").read_bytes()[:-1])
    assert message in classifier.run("marvin", *arguments.split(), status=2).stderr


def test_a_program_named_marvin_leaves_a_snapshot_when_interrupted(classifier, talus):
    program = classifier.path / "marvin"
    program.symlink_to(talus.path)
    assert subprocess.run([program], capture_output=True, text=True, check=True).stdout.startswith(
        "usage: marvin train"
    )
    classifier.network(classifier.layers, max_iter=10**9, snapshot_iter=0, GPU=[77])
    command = [program, "train", "net.json", "--threads", "1"]
    with subprocess.Popen(
        command, cwd=classifier.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        next(line for line in process.stdout if line.startswith("Iteration 100 "))
        process.send_signal(signal.SIGINT)
        _, complaint = process.communicate(timeout=60)
    assert process.returncode == 130
    (snapshot,) = classifier.path.glob("net_snapshot_*.marvin")
    assert f"and {snapshot.stem.split('_')[-1]} to go on" in complaint


@pytest.mark.optimised
def test_a_replica_for_each_gpu_trains_and_reports_as_one_device_does(folder, mpirun):
    x, y = folder.normal(14, 3), folder.normal(14, 2, 1, 1)
    layers = [
        folder.data(2, x=x, y=y),
        folder.layer("Dropout", "drop", "x", dropout_rate=0.3),
        folder.layer("InnerProduct", "ip", "drop", num_output=2),
        folder.layer("Loss", "loss", "ip y", mode="EuclideanSSE"),
    ]
    folder.network(layers, GPU=[0, 1], train_iter=2, max_iter=5, display_iter=2, test_interval=2, test_iter=3)
    found = []
    for talus, device in [(folder.talus, "cpu"), (folder.talus, "cpu,cpu"), (mpirun(2), "cpu")]:
        printed = talus("marvin", "train", "net.json", "--device", device, "--threads", 1, cwd=folder.path).stdout
        weights = np.concatenate([array.ravel() for _, array in folder.records("net.marvin")])
        found.append([*map(float, re.findall(r"\d+\.?\d*(?:e-\d+)?", printed)), *weights])
    assert_allclose(found[1:], [found[0]] * 2, rtol=1e-4, atol=1e-6)
