// The heading and the figures, and the order of the sections.
function heading() {
    const { device, hardware, ranks, dtype, solver, lr, batch, seed, data, augment } = facts.settings;
    const settings = [
        data && ["data", data],
        ["device", `${ranks > 1 ? `${ranks} × ` : ""}${hardware || device}`],
        ["arithmetic", dtype],
        ["solver", `${solver}, rate ${number(lr)}`],
        ["batch", whole(batch)],
        augment && ["augmentation", augment],
        ["seed", String(seed)],
    ].filter(Boolean);
    return html(
        "header",
        {},
        html("h1", {}, named(facts.name), html("span", { class: `state ${facts.state}` }, facts.state)),
        html("dl", {}, settings.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, named(value))))),
    );
}

function headlines() {
    const found = facts.findings;
    const tile = (label, value, detail) =>
        html("div", { class: "card tile" }, html("span", {}, label), html("strong", {}, value), html("span", {}, detail));
    const items = found && (found.items < found.of ? `${whole(found.items)} of ` : "") + counted(found.of, "item");
    const kept = facts.kept_step === facts.steps ? items : `weights of step ${whole(facts.kept_step)}`;
    const rate = facts.steps_per_second * facts.settings.batch;
    const learners = facts.graph.nodes.filter((node) => node.parameters);
    const parameters = sum(learners.map((node) => node.parameters));
    return html(
        "div",
        { class: "tiles" },
        isNumber(found?.figures.accuracy) && tile(`${found.data} accuracy`, percent(found.figures.accuracy, 2), items),
        found && found.data !== "training" && tile(`${found.data} loss`, number(found.figures.loss), kept),
        tile("training loss", number(facts.loss), `the last ${counted(Math.min(facts.steps, 100), "step")}`),
        tile("steps", whole(facts.steps), `${number(facts.epochs, 3)} × ${counted(facts.items, "item")}`),
        tile("time", duration(facts.seconds), rate > 0 && `${number(rate, 3)} items a second`),
        tile("parameters", (parameters < 1e6 ? whole : compact)(parameters), `in ${counted(learners.length, "layer")}`),
    );
}

document.title = `${facts.name}: a talus run`;
document.body.append(
    html(
        "main",
        {},
        heading(),
        headlines(),
        curves(),
        facts.findings && [confusion, predictions, mistakes].map((draw) => draw(facts.findings)),
        filters(),
        layers(),
        html("footer", {}, `talus ${facts.settings.version}`),
    ),
    tip,
);
