// Signs in, chooses the view and keeps it current.
//
// A view is a list of parts. Each asks the API and draws the answer, or is one fixed node.

const REFRESH_MS = 5000;
const PATIENCE_MS = 15000;
const [main, nav, signIn, trouble] = ["main", "nav", "#sign-in", "#trouble"].map((selector) =>
  document.querySelector(selector),
);
let current = { view: null, state: {}, parts: [] };
let heard = null;

function request(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return fetch(`${path.startsWith("/") ? "" : "/api/v1/"}${path}?${new URLSearchParams(given)}`, {
    headers: { Authorization: `Bearer ${sessionStorage.token}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
}

function complain(...message) {
  trouble.replaceChildren(...message);
  trouble.hidden = !message.length;
}

/** Draws a part again if its answer has changed. */
async function update(part, page) {
  const asked = Date.now();
  const response = await request(...part.ask);
  const { now, ...answer } = await response.json();
  if (!response.ok) throw { status: response.status, ...answer.error };
  if (page !== current) return;
  // Counting from the question, not the answer, errs towards expiring early.
  if (now) clock.lead = Date.parse(now) - asked;
  const text = JSON.stringify(answer);
  if (text !== part.drawn) redraw(part, text, part.draw(answer));
}

function redraw(part, text, content) {
  keepingPlace(part.node, () => part.node.replaceChildren(...[content].flat().filter(Boolean)));
  part.node.removeAttribute("aria-busy");
  [part.drawn, part.node.question] = [text, text && JSON.stringify(part.ask)];
  age();
}

async function refresh(page) {
  if (page !== current) return;
  const asking = page.parts.filter((part) => part.ask);
  const results = await Promise.allSettled(asking.map((part) => update(part, page)));
  if (page !== current) return;
  const errors = results.map((result) => result.reason);
  if (errors.some((error) => error?.status === 401)) return signOut("That is not the token.");
  const said = new Set();
  asking.forEach((part, at) => {
    const refused = errors[at]?.status < 500;
    // An old answer may stand, with its age, but never as the answer to another question.
    if (!errors[at] || (!refused && part.node.question === JSON.stringify(part.ask))) return;
    const text = refused ? errors[at].message : "This could not be fetched.";
    redraw(part, null, !said.has(text) && el("p", { class: "banner" }, foreign(text)));
    said.add(text);
  });
  const outage = errors.find((error) => error && !(error.status < 500));
  if (outage) {
    const cause = outage.status ? `${outage.message}.` : "The verifier does not answer.";
    const stale = heard ? [" Last update: ", when(heard), ". Verdicts still expire on time."] : [];
    complain(cause, ...stale);
  } else {
    heard = new Date(clock.now()).toISOString();
    complain();
  }
  age();
  page.arrive?.();
  page.arrive = null;
  setTimeout(refresh, REFRESH_MS, page);
}

function viewOf(state) {
  if (location.pathname === "/docs") return referenceView;
  if (state.device) return deviceView;
  if (state.rollout) return rolloutView;
  if (state.list === "rollouts") return rolloutsView;
  return state.list === "alerts" ? alertsView : fleetView;
}

function show({ typing = false } = {}) {
  const state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const view = sessionStorage.token ? viewOf(state) : null;
  [nav.hidden, signIn.hidden] = [!view, Boolean(view)];
  document.title = view && state.device ? `${state.device} · Rasura` : "Rasura";
  if (!typing) search.value = state.q ?? "";
  const parts = view?.(state) ?? [];
  const subject = (each) => each.device ?? each.rollout;
  const stays = view === current.view && subject(state) === subject(current.state);
  // A view keeps its nodes while it is searched or paged, so that the focus and the place stay.
  const changed = parts.filter((part, at) => {
    part.node = stays ? current.parts[at].node : (part.fixed ?? el("div"));
    return part.ask && part.node.question !== JSON.stringify(part.ask);
  });
  changed.forEach((part) => part.node.setAttribute("aria-busy", "true"));
  const arrive = typing ? null : arrival(stays ? changed[0]?.node : document.body);
  if (!stays) main.replaceChildren(...parts.map((part) => part.node));
  current = { view, state, parts, arrive };
  if (view) refresh(current);
  else signIn.elements.token.focus();
}

function signOut(...message) {
  delete sessionStorage.token;
  heard = null;
  show();
  complain(...message);
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  const token = signIn.elements.token.value.trim();
  signIn.reset();
  if (!/^[!-~]+$/.test(token)) return signOut("That is not the token.");
  sessionStorage.token = token;
  show();
};
document.querySelector("#sign-out").onclick = () => signOut();
addEventListener("hashchange", () => show());
document.addEventListener("visibilitychange", age);
setInterval(age, 1000);
show();
