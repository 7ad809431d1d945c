// One small chart for each number that a device reports.

const MOST_CHARTS = 6;
const FRAME = { right: 470, top: 10, bottom: 130 };
const LETTER_WIDTH = 6.5;

function plots(readings) {
  const series = new Map();
  // A line joins only trusted readings that have no untrusted one between them.
  let run = 0;
  for (const { at, values, trusted } of [...readings].reverse()) {
    run += !trusted;
    for (const [name, value] of Object.entries(values)) {
      if (!series.has(name)) series.set(name, []);
      series.get(name).push({ at: Date.parse(at), value, trusted, run });
    }
  }
  const fullest = [...series].sort((a, b) => b[1].length - a[1].length);
  const drawn = fullest.slice(0, MOST_CHARTS);
  const named = (names) => names.slice(0, 12).map(foreign).flatMap((name, at) => (at ? [", ", name] : name));
  const unread = [...new Set(readings.flatMap((reading) => reading.unplotted))];
  const spare = fullest.slice(MOST_CHARTS).map(([name]) => name);
  const doubted = drawn.some(([, points]) => points.some((point) => !point.trusted));
  return [
    el("div", { class: "plots" }, drawn.map(([name, points]) => chart(name, points))),
    doubted && quiet("Crosses came while the device was not trusted, or before a bad attestation."),
    unread.length > 0 && quiet("Some values are not plotted, since they are no plain number: ", named(unread)),
    spare.length > 0 && quiet("There is no room to plot ", named(spare)),
  ];
}

/** Returns the range of the values, and their place between two edges. Halving avoids overflow. */
function scale(values, from, to) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const span = high / 2 - low / 2;
  const place = (value) => from + (to - from) * (span ? (value / 2 - low / 2) / span : 0.5);
  return [low, high, (value) => +place(value).toFixed(1)];
}

/** Writes a value with enough digits to place it within a thousandth of the range. */
function tick(value, low, high) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const digits = Math.ceil(Math.log10(size / (high / 2 - low / 2))) + 3;
  return `${digits <= 17 ? +value.toPrecision(digits) : value}`;
}

function chart(name, points) {
  const { right, top, bottom } = FRAME;
  const [low, high, y] = scale(points.map((point) => point.value), bottom, top);
  const ticks = [...new Set([low, low / 2 + high / 2, high])].map((value) => [y(value), tick(value, low, high)]);
  const left = 14 + LETTER_WIDTH * Math.max(...ticks.map(([, text]) => text.length));
  const [first, last, x] = scale(points.map((point) => point.at), left, right);
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);
  const levels = ticks.flatMap(([y, text]) => [
    shape("line", { x1: left, x2: right, y1: y, y2: y }),
    label(left - 8, y + 4, "end", text),
  ]);
  const runs = Map.groupBy(points.filter((point) => point.trusted), (point) => point.run);
  const lines = [...runs.values()].map((run) =>
    shape("polyline", { points: run.map((p) => `${x(p.at)},${y(p.value)}`).join(" ") }),
  );
  const marks = points.map(({ at, value, trusted }) => {
    const title = shape("title", {}, `${value} at ${utc(at)}${trusted ? "" : ", not trusted"}`);
    if (trusted) return shape("circle", { cx: x(at), cy: y(value), r: 2 }, title);
    return shape("path", { class: "untrusted", d: `M${x(at) - 3},${y(value) - 3}l6,6m0,-6l-6,6` }, title);
  });
  const picture = shape(
    "svg",
    { viewBox: "0 0 480 156", role: "img", "aria-label": `${name}, from ${low} to ${high}` },
    levels,
    lines,
    marks,
    label(left, bottom + 20, "start", utc(first)),
    label(right, bottom + 20, "end", utc(last)),
  );
  return el("figure", {}, el("figcaption", {}, foreign(name)), picture);
}
