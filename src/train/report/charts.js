// Curves and scatter plots.
const CHART = { width: 520, height: 280, left: 56, right: 16, top: 10, bottom: 40 };

// Places values between two pixels, and chooses round numbers for its ticks.
function axis(values, from, to, { logarithmic = false, integers = false } = {}) {
    const warp = logarithmic ? Math.log10 : (value) => value;
    let [low, high] = [warp(least(values)), warp(greatest(values))];
    const margin = high > low ? (integers ? 0 : 0.04 * (high - low)) : integers ? 1 : Math.abs(low) / 2 || 1;
    [low, high] = [low - margin, high + margin];
    const rough = Math.max((high - low) / 6, logarithmic || integers ? 1 : 0);
    const unit = 10 ** Math.floor(Math.log10(rough));
    const gap = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
    const first = Math.ceil(low / gap);
    const ticks = Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
    return {
        ticks: logarithmic ? ticks.map((power) => 10 ** power) : ticks,
        at: (value) => from + ((warp(value) - low) / (high - low)) * (to - from),
    };
}

function frame(xs, ys, { across, xOptions, yOptions, format = number }) {
    const { width, height, left, right, top, bottom } = CHART;
    const x = axis(xs, left, width - right, xOptions);
    const y = axis(ys, height - bottom, top, yOptions);
    const short = (value) => (Math.abs(value) >= 1e5 ? compact(value) : null);
    const drawing = svg(
        "svg",
        { viewBox: `0 0 ${width} ${height}`, class: "chart", role: "img" },
        y.ticks.map((tick) => [
            svg("line", { class: "grid", x1: left, x2: width - right, y1: y.at(tick), y2: y.at(tick) }),
            svg("text", { x: left - 8, y: y.at(tick) + 4, "text-anchor": "end" }, short(tick) ?? format(tick)),
        ]),
        x.ticks.map((tick) =>
            svg("text", { x: x.at(tick), y: height - bottom + 17, "text-anchor": "middle" }, short(tick) ?? number(tick)),
        ),
        svg("line", { class: "axis", x1: left, x2: width - right, y1: height - bottom, y2: height - bottom }),
        svg("text", { x: (left + width - right) / 2, y: height - 4, "text-anchor": "middle" }, across),
    );
    return { x, y, drawing };
}

// A series is {name, colour, points: [[step, value]]}. One without a name is a faint backdrop.
function lineChart(title, all, { format = number, mayBeLogarithmic = false } = {}) {
    const series = all
        .map((each) => ({ ...each, points: each.points.filter((point) => isNumber(point[1])) }))
        .filter((each) => each.points.length);
    if (!series.length) return null;
    const points = series.flatMap((each) => each.points);
    const values = points.map((point) => point[1]);
    const logarithmic = mayBeLogarithmic && least(values) > 0 && greatest(values) > 300 * least(values);
    const options = { across: "step", xOptions: { integers: true }, yOptions: { logarithmic }, format };
    const { x, y, drawing } = frame(points.map((point) => point[0]), values, options);
    for (const each of series) {
        const places = each.points.map(([step, value]) => [x.at(step).toFixed(1), y.at(value).toFixed(1)]);
        const dots = each.name && places.length <= 40 ? places : [];
        const line = svg("polyline", { points: places.join(" "), class: each.name ? "" : "faint" });
        const marks = dots.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 }));
        drawing.append(svg("g", { class: `series c${each.colour}` }, line, marks));
    }
    const listed = series.filter((each) => each.name);
    explainOnHover(drawing, (across) => {
        const distance = ([step]) => Math.abs(x.at(step) - across * CHART.width);
        return listed.map((each) => {
            const [step, value] = each.points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
            return `${each.name}: ${format(value)} at step ${whole(step)}`;
        });
    });
    const keys = listed.map((each) => html("span", { class: `key c${each.colour}` }, each.name));
    return card([title, logarithmic && " (log scale)", html("span", { class: "keys" }, keys)], drawing);
}

function smoothed(points) {
    const reach = Math.floor(points.length / 60);
    return points.map(([step], i) => {
        const radius = Math.min(reach, i);
        const near = points.slice(i - radius, i + radius + 1);
        return [step, sum(near.map((point) => point[1])) / near.length];
    });
}

function curves() {
    const training = (column) => facts.training.map((point) => [point[0], point[column]]);
    const validation = (name) => facts.validation.map((point) => [point.step, point.figures?.[name]]);
    const byClass = ["precision", "recall", "iou"];
    const names = Object.keys(facts.validation.at(-1)?.figures ?? {}).filter((name) => !byClass.includes(name));
    const metrics = names.filter((name) => name !== "loss" && !name.startsWith("loss."));
    const losses = names.filter((name) => name.startsWith("loss."));
    const several = (list) => list.map((name, i) => ({ name, colour: (i + 1) % 5, points: validation(name) }));
    const loss = [
        { colour: 0, points: training(1) },
        { name: "training", colour: 0, points: smoothed(training(1)) },
        { name: "validation", colour: 1, points: validation("loss") },
    ];
    const charts = [
        lineChart("Loss", loss, { mayBeLogarithmic: true }),
        lineChart("Validation", several(metrics), { format: (share) => `${number(100 * share)}%` }),
        losses.length > 1 && lineChart("Validation losses", several(losses), { mayBeLogarithmic: true }),
        lineChart("Learning rate", [{ name: "rate", colour: 3, points: training(2) }]),
    ].filter(Boolean);
    return charts.length > 0 && section("curves", "Curves", null, html("div", { class: `row of${charts.length}` }, charts));
}

function scatterChart(name, pairs) {
    const values = pairs.flat();
    const { x, y, drawing } = frame(values, values, { across: "actual" });
    const [low, high] = [least(values), greatest(values)];
    drawing.append(
        svg("line", { class: "ideal", x1: x.at(low), y1: y.at(low), x2: x.at(high), y2: y.at(high) }),
        svg("g", { class: "cloud c0" }, pairs.map(([a, p]) => svg("circle", { cx: x.at(a), cy: y.at(p), r: 2.5 }))),
    );
    const mean = sum(pairs.map(([actual]) => actual)) / pairs.length;
    const squares = sum(pairs.map(([actual, predicted]) => (predicted - actual) ** 2));
    const explained = 1 - squares / sum(pairs.map(([actual]) => (actual - mean) ** 2));
    const figures = `RMS error ${number(Math.sqrt(squares / pairs.length), 3)} · R² ${number(explained, 3)}`;
    return card([named(name), html("span", { class: "keys" }, figures)], drawing);
}

function errorChart(pairs) {
    const errors = pairs.map(([actual, predicted]) => predicted - actual);
    const low = least(errors);
    const counts = Array(24).fill(0);
    const width = (greatest(errors) - low) / counts.length || 1;
    for (const error of errors) counts[Math.min(Math.floor((error - low) / width), counts.length - 1)]++;
    const options = { across: "predicted less actual", yOptions: { integers: true } };
    const { x, y, drawing } = frame([low, low + counts.length * width], [0, ...counts], options);
    const bars = counts.map((count, i) => {
        const [left, right] = [x.at(low + i * width), x.at(low + (i + 1) * width)];
        return svg("rect", { x: left, y: y.at(count), width: right - left - 1, height: y.at(0) - y.at(count) });
    });
    drawing.append(svg("g", { class: "cloud c0" }, bars));
    return card("Errors", drawing);
}

function predictions({ sample, data }) {
    const charts = (sample[0]?.target ?? []).flatMap((_, i, all) => {
        const pairs = sample.map((item) => [item.target[i], item.prediction[i]]).filter((pair) => pair.every(isNumber));
        if (!pairs.length) return [];
        const scatter = scatterChart(facts.names.targets[i] ?? `output ${i}`, pairs);
        return all.length === 1 ? [scatter, errorChart(pairs)] : [scatter];
    });
    const note = `${counted(sample.length, `${data} item`)}. A point on the dashed line is exact.`;
    const row = html("div", { class: `row of${charts.length}` }, charts);
    return charts.length > 0 && section("predictions", "Predicted against actual", note, row);
}
