// The worst items, and the first layer's weights.
const MOST_FEATURES = 6;

const line = (label, value) => html("div", { class: "line" }, label, html("span", {}, value));
const figure = (image, caption) => html("figure", {}, picture(image), caption && html("figcaption", {}, caption));

function features(values) {
    const shown = values.slice(0, MOST_FEATURES);
    const lines = shown.map((value, i) => line(named(facts.names.features[i] ?? `input ${i}`), number(value)));
    const all = values.map((value, i) => `${facts.names.features[i] ?? i}: ${number(value)}`).join("\n");
    return html("div", { class: "features", title: all }, lines, values.length > shown.length && "…");
}

function answer(item) {
    const isProbability = (score) => score >= 0 && score <= 1;
    const score = (value) => html("span", {}, isProbability(value) ? percent(value, 0) : number(value, 3));
    if ("actual" in item)
        return [
            html("div", { class: "line wrong" }, "✗", named(className(item.predicted)), score(item.predicted_score)),
            html("div", { class: "line right" }, "✓", named(className(item.actual)), score(item.actual_score)),
        ];
    if (!Array.isArray(item.prediction)) return null;
    return item.prediction.slice(0, 3).map((value, i) => [
        facts.names.targets[i] && html("div", { class: "line" }, named(facts.names.targets[i])),
        html("div", { class: "line wrong" }, "predicted", html("span", {}, number(value))),
        Array.isArray(item.target) && html("div", { class: "line right" }, "actual", html("span", {}, number(item.target[i]))),
    ]);
}

function mistake(item) {
    const views = ["input", "target", "prediction"].filter((view) => item[view]?.pixels);
    const source = item.file?.split("/").slice(-2).join("/") ?? `item ${item.item}`;
    return html(
        "div",
        { class: "card item" },
        html("div", { class: "views" }, views.map((view) => figure(item[view], views.length > 1 && view))),
        Array.isArray(item.input) && features(item.input),
        answer(item),
        html("div", { class: "line source" }, named(source), html("span", {}, `loss ${number(item.loss, 3)}`)),
    );
}

function mistakes({ worst, data }) {
    if (!worst.length) return section("mistakes", "Worst mistakes", `The model made none on the ${data} data.`);
    const legend = "actual" in worst[0] ? "✗ is what the model said, and ✓ the label." : "";
    const isWide = Boolean(worst[0].prediction?.pixels);
    const gallery = html("div", { class: isWide ? "gallery wide" : "gallery" }, worst.map(mistake));
    return section("mistakes", "Worst mistakes", `The ${data} items with the highest loss. ${legend}`, gallery);
}

function filters() {
    if (!facts.filters) return null;
    const { layer, shape, shown, is_matrix: isMatrix, pictures } = facts.filters;
    const note = [
        "The weights of ",
        html("bdi", {}, layer),
        ` (${shape.join(" × ")})${shown < shape[0] ? `: the first ${shown}` : ""}. `,
        isMatrix ? "Each row is a unit, and each column an input. " : "Each has its own scale. ",
        pictures[0].channels === 3 ? "Grey is zero." : "Red is positive, and blue negative.",
    ];
    const names = facts.names.features;
    const labels = isMatrix && names.length === pictures[0].width && names.length <= 16 && names.map(named);
    const content = isMatrix
        ? html("div", { class: "weights" }, picture(pictures[0]), html("div", { class: "labels" }, labels))
        : html("div", { class: "filters" }, pictures.map(picture));
    return section("filters", "First-layer filters", note, card(null, content));
}
