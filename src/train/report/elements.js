// Making elements. Text only ever becomes a text node or an attribute's value, never markup.
const facts = JSON.parse(document.getElementById("facts").textContent);

function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    for (const child of children.flat(3)) if (child || child === 0) element.append(child);
    return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const section = (id, title, note, ...children) =>
    html("section", { id }, html("h2", {}, title), note && html("p", { class: "note" }, note), children);
const card = (title, ...children) => html("div", { class: "card" }, title && html("h3", {}, title), children);
// A user's name, which may be long or read from right to left.
const named = (text) => html("bdi", { class: "name", title: text }, text);
const bar = (share) => html("span", { class: "bar" }, html("i", { style: `width:${100 * share}%` }));

// A heading that begins with # is that of a column of numbers.
function table(headings, rows) {
    const cell = (tag, content, i) => html(tag, headings[i][0] === "#" ? { class: "number" } : {}, content);
    return html(
        "table",
        {},
        html("thead", {}, html("tr", {}, headings.map((heading, i) => cell("th", heading.replace("#", ""), i)))),
        html("tbody", {}, rows.map((row) => html("tr", {}, row.map((content, i) => cell("td", content, i))))),
    );
}

const isNumber = Number.isFinite;
const sum = (list) => list.reduce((a, b) => a + b, 0);
const greatest = (list) => list.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (list) => list.reduce((a, b) => Math.min(a, b), Infinity);
const whole = (value) => Math.round(value).toLocaleString("en");
const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share, digits = 1) => (isNumber(share) ? `${(100 * share).toFixed(digits)}%` : "–");
const className = (index) => facts.names.classes[index] ?? String(index);

function number(value, digits = 4) {
    if (!isNumber(value)) return "–";
    const size = Math.abs(value);
    if (size !== 0 && (size < 1e-4 || size >= 1e9)) return Number(value.toPrecision(digits)).toExponential();
    return size >= 1000 ? whole(value) : String(Number(value.toPrecision(digits)));
}

function duration(seconds) {
    if (!isNumber(seconds)) return "–";
    const units = [[3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"]];
    const [size, unit] = units.find(([each]) => seconds >= each) ?? [1e-6, "µs"];
    return `${number(seconds / size, 3)} ${unit}`;
}

const tip = html("div", { id: "tip", hidden: "" });

// `describe` takes the pointer's place in the element, from 0 to 1 each way, and gives lines of text.
function explainOnHover(element, describe) {
    element.addEventListener("pointermove", (event) => {
        const box = element.getBoundingClientRect();
        const within = (offset, size) => Math.min(Math.max(offset / size, 0), 0.999999);
        const lines = describe(within(event.clientX - box.left, box.width), within(event.clientY - box.top, box.height));
        tip.replaceChildren(...lines.map((line) => html("div", {}, line)));
        tip.hidden = false;
        tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
        tip.style.top = `${event.clientY + 16}px`;
    });
    element.addEventListener("pointerleave", () => (tip.hidden = true));
    return element;
}

const BLUE = [37, 99, 235];
const RED = [220, 68, 55];
const tint = (colour, strength) => colour.map((level) => 255 + (level - 255) * strength);

// `colourAt` gives a pixel's red, green and blue, and perhaps its opacity.
function paint(width, height, colourAt) {
    const canvas = html("canvas", { width, height });
    const image = new ImageData(width, height);
    image.data.fill(255);
    for (let i = 0; i < width * height; i++) image.data.set(colourAt(i), 4 * i);
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
}

function picture({ width, height, channels, shading, pixels }) {
    const bytes = Uint8Array.from(atob(pixels), (letter) => letter.charCodeAt(0));
    const shade = {
        seen: (level) => [level, level, level],
        signed: (level) => tint(level > 127 ? RED : BLUE, Math.abs(level - 127.5) / 127.5),
        classes: (label) => [0, 2, 4].map((phase) => (label ? 150 + 100 * Math.cos(2.4 * label + phase) : 24)),
    }[shading];
    return paint(width, height, (i) => (channels === 3 ? bytes.subarray(3 * i, 3 * i + 3) : shade(bytes[i])));
}
