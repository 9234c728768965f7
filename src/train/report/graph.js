// The layers in their order, a row each, with their connections drawn as tracks beside them.
const ROW = 28;
const TRACK = 14;
const MOST_TRACKS = 24;

// A result holds its track from its own row to that of its last reader. A layer goes on in its input's if it can.
function layTracks(nodes) {
    const lastReader = nodes.map((_, i) => i);
    nodes.forEach((node, i) => node.inputs.forEach((input) => (lastReader[input] = i)));
    const heldUntil = [];
    const tracks = [];
    nodes.forEach((node, i) => {
        const freed = node.inputs.filter((input) => lastReader[input] === i).map((input) => tracks[input]);
        const free = freed.length ? least(freed) : heldUntil.findIndex((row) => row < i);
        tracks[i] = free < 0 ? heldUntil.length : free;
        heldUntil[tracks[i]] = lastReader[i];
    });
    return tracks;
}

function drawTracks(nodes) {
    const tracks = layTracks(nodes);
    const count = greatest(tracks) + 1;
    const gap = TRACK * Math.min(1, MOST_TRACKS / count);
    const place = (i) => [TRACK / 2 + gap * tracks[i], ROW * (i + 0.5)];
    const edges = nodes.flatMap((node, i) =>
        node.inputs.map((input) => {
            const [[x0, y0], [x1, y1]] = [place(input), place(i)];
            const bend = y1 - ROW / 2;
            return svg("path", { d: `M${x0} ${y0}V${y1 - ROW}C${x0} ${bend} ${x1} ${bend} ${x1} ${y1}` });
        }),
    );
    const colour = (node) => (node.is_loss ? "c1" : node.type === "input" ? "c2" : node.parameters ? "c0" : "plain");
    const dots = nodes.map((node, i) => svg("circle", { cx: place(i)[0], cy: place(i)[1], r: 4, class: colour(node) }));
    return svg("svg", { class: "tracks", width: TRACK + gap * (count - 1), height: ROW * nodes.length }, edges, dots);
}

function layers() {
    const { nodes, other_seconds: other } = facts.graph;
    const isTimed = isNumber(other);
    const all = isTimed ? [...nodes, { name: "solver and the rest", type: "", seconds: other }] : nodes;
    const times = all.map((node) => node.seconds ?? 0);
    const [total, longest] = [sum(times), greatest(times)];
    const timing = ({ seconds }) => (seconds ? [duration(seconds), percent(seconds / total), bar(seconds / longest)] : ["", "", ""]);
    const rows = all.map((node) => [
        named(node.name),
        [node.type, node.activation, node.frozen && "frozen"].filter(Boolean).join(", "),
        node.shape?.join(" × "),
        node.parameters ? whole(node.parameters) : "",
        ...(isTimed ? timing(node) : []),
    ]);
    const headings = ["Layer", "Type", "Output", "#Parameters", ...(isTimed ? ["#Time", "#Share", ""] : [])];
    const note =
        isTimed &&
        `One training step, forwards and backwards, with its kernels timed one at a time: ${duration(total)} in all. ` +
            "A layer with no time of its own is fused into a neighbour.";
    const content = html("div", { class: "graph" }, drawTracks(nodes), table(headings, rows));
    return section("layers", isTimed ? "The graph, and time per layer" : "The graph", note, card(null, content));
}
