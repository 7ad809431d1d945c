// Builds the page from nodes. No string is ever parsed as markup, and the policy forbids it too.

const TRUSTING = ["affirming", "warning"];

/** The verifier's time in milliseconds, which runs on here when the verifier is gone. */
const clock = {
  lead: 0,
  now: () => Date.now() + clock.lead,
};

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Text from a device or a user, whose writing direction must not leak into its neighbours. */
const foreign = (text) => el("bdi", {}, text ?? "");
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const quiet = (...children) => el("p", { class: "quiet" }, ...children);
const card = (title, ...children) =>
  el("section", { class: "card" }, el("h2", {}, title), ...children);
const list = (items) => el("ul", {}, items.map((item) => el("li", {}, item)));
const utc = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const link = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, v]) => v))}`;
const deviceLink = (name) => el("a", { href: link({ device: name }) }, foreign(name));

/** A command, which one click selects whole. */
const typed = (command) => el("code", { class: "command", dir: "ltr" }, command);

function table(headers, rows, whenEmpty) {
  if (!rows.length) return quiet(whenEmpty);
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell ?? "")));
  const body = el("tbody", {}, rows.map((cells) => row("td", cells)));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, row("th", headers)), body));
}

/** A part that shows a list of the API, newest first, some rows at a time. */
function paged(state, route, title, query, rows, draw) {
  const turn = (text, id) => el("a", { href: link({ ...state, [route]: id }) }, text);
  return {
    ask: [route, { limit: rows + 1, ...query, before: state[route] }],
    draw(answer) {
      const all = Object.values(answer).find(Array.isArray);
      const shown = all.slice(0, rows);
      const turns = [state[route] && turn("Newest", ""), all.length > rows && turn("Older", shown.at(-1).id)];
      const node = card(title, draw(shown, all), turns.some(Boolean) && el("p", { class: "pager" }, turns));
      node.id = route;
      return node;
    },
  };
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null && value !== "");
  return el("dl", {}, known.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

/** A time as "5 min ago", which `age` keeps current. */
const when = (time) => (time ? el("time", { datetime: time, title: utc(time) }) : "never");
const pill = (verdict) => el("span", { class: `pill ${verdict}` }, verdict);

/** A device's verdict now, which `age` withdraws on time. */
function verdictOf(device) {
  const node = pill(device.verdict);
  if (TRUSTING.includes(device.verdict)) node.dataset.expires = device.expires_at;
  return node;
}

function relative(milliseconds) {
  const seconds = Math.abs(milliseconds) / 1000;
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  const span = `${Math.floor(seconds / size)} ${unit}`;
  return milliseconds > 0 ? `in ${span}` : `${span} ago`;
}

/** Brings all that depends on the time up to date, without asking the server. */
function age() {
  const now = clock.now();
  for (const node of document.querySelectorAll("time")) {
    const text = relative(Date.parse(node.dateTime) - now);
    if (node.textContent !== text) node.textContent = text;
  }
  for (const node of document.querySelectorAll("[data-expires]")) {
    if (Date.parse(node.dataset.expires) > now) continue;
    node.classList.remove(...TRUSTING);
    node.classList.add("none");
    (node.querySelector("strong") ?? node).textContent = node.dataset.then ?? "none";
    delete node.dataset.expires;
  }
}
