// The confusion matrix: a table for a few classes, and a picture for many. Cells are shaded by their share of the row.
const MOST_TABLED = 16;
const MOST_PIXELS = 250;
const MOST_LISTED = 1000;

// The root keeps rare mistakes in sight.
const strength = (share, isRight) => (isRight ? share : Math.sqrt(share));

function confusionTable(counts, cells) {
    const matrix = counts.map(() => counts.map(() => 0));
    for (const [actual, predicted, count] of cells) matrix[actual][predicted] = count;
    const cell = (count, actual, predicted) => {
        const share = count / counts[actual][0] || 0;
        const depth = strength(share, actual === predicted);
        const style = `background:rgba(${actual === predicted ? BLUE : RED},${depth})`;
        const title = `${className(actual)} taken for ${className(predicted)}: ${whole(count)} (${percent(share)})`;
        const text = count < 1e4 ? count : compact(count);
        return html("td", { style, title, class: depth > 0.55 ? "deep" : count ? "" : "none" }, text);
    };
    const isUpright = counts.length <= 4 || counts.every((_, i) => className(i).length <= 3);
    return html(
        "table",
        { class: `matrix ${isUpright ? "" : "turned"} ${counts.length <= 4 ? "few" : ""}` },
        html("thead", {}, html("tr", {}, html("td"), counts.map((_, i) => html("th", {}, named(className(i)))))),
        html(
            "tbody",
            {},
            matrix.map((row, i) => html("tr", {}, html("th", {}, named(className(i))), row.map((n, j) => cell(n, i, j)))),
        ),
    );
}

// Where there are more classes than pixels, a pixel shows the strongest of its cells.
function confusionPicture(counts, cells) {
    const span = Math.ceil(counts.length / MOST_PIXELS);
    const side = Math.ceil(counts.length / span);
    const pixels = new Map();
    for (const [actual, predicted, count] of cells) {
        const place = Math.floor(actual / span) * side + Math.floor(predicted / span);
        const share = count / counts[actual][0];
        if (share > (pixels.get(place)?.share ?? 0)) pixels.set(place, { actual, predicted, count, share });
    }
    const canvas = paint(side, side, (place) => {
        const cell = pixels.get(place);
        const isRight = cell?.actual === cell?.predicted;
        return cell ? [...(isRight ? BLUE : RED), 40 + 215 * strength(cell.share, isRight)] : [0, 0, 0, 0];
    });
    explainOnHover(canvas, (across, down) => {
        const [row, column] = [Math.floor(down * side), Math.floor(across * side)];
        const cell = pixels.get(row * side + column) ?? { actual: row * span, predicted: column * span, count: 0 };
        return [`actual: ${className(cell.actual)}`, `predicted: ${className(cell.predicted)}`, whole(cell.count)];
    });
    const note = span > 1 && html("p", { class: "note" }, `A pixel shows the strongest of ${span} × ${span} cells.`);
    return html("div", { class: "heat" }, canvas, note);
}

function classTable(counts) {
    const rows = counts.map(([labelled, predicted, right], index) => ({ index, labelled, predicted, right }));
    const recall = (row) => row.right / row.labelled;
    const isLong = counts.length > MOST_TABLED;
    const listed = isLong ? rows.filter((row) => row.labelled).sort((a, b) => recall(a) - recall(b)) : rows;
    const cells = listed
        .slice(0, MOST_LISTED)
        .map((row) => [
            named(className(row.index)),
            whole(row.labelled),
            percent(row.right / row.predicted),
            percent(recall(row)),
            bar(recall(row) || 0),
        ]);
    const list = html("div", { class: "scroll" }, table(["Class", "#Labels", "#Precision", "#Recall", ""], cells));
    return card(isLong ? "Classes, the lowest recall first" : "Classes", list);
}

function confusedPairs(cells) {
    const wrong = cells.filter(([actual, predicted]) => actual !== predicted).sort((a, b) => b[2] - a[2]);
    const rows = wrong.slice(0, 5).map(([a, p, count]) => [named(className(a)), named(className(p)), whole(count)]);
    return rows.length > 0 && card("Most often confused", table(["Actual", "Predicted", "#Times"], rows));
}

function confusion({ classes, data }) {
    if (!classes) return null;
    const { counts, confusion: cells } = classes;
    const draw = counts.length <= MOST_TABLED ? confusionTable : confusionPicture;
    const matrix = cells && card(null, html("div", { class: "centre" }, draw(counts, cells)));
    const lists = html("div", { class: "stack" }, classTable(counts), cells && counts.length > 2 && confusedPairs(cells));
    const legend = cells ? "Rows are the actual classes, and columns the predicted." : "That is too many for a matrix.";
    const note = `${whole(counts.length)} classes, on the ${data} data. ${legend}`;
    return section("confusion", "Confusion", note, html("div", { class: "row" }, matrix, lists));
}
