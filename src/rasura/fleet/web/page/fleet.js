// The fleet by verdict, group and release.

const PAGE_ROWS = 50;
const VERDICTS = ["contraindicated", "warning", "none", "affirming"];

function fleetView(state) {
  const offset = Math.max(parseInt(state.offset) || 0, 0);
  const { q, verdict, group, release } = state;
  const filter = { q, verdict, group, release };
  const query = { ...filter, offset, limit: PAGE_ROWS };
  if (!VERDICTS.includes(verdict)) delete query.verdict;
  return [
    { ask: ["summary"], draw: (summary) => overview(summary, filter) },
    { ask: ["rollouts", { active: true, limit: 100 }], draw: ({ rollouts }) => activeRollouts(rollouts) },
    { ask: ["breakdown"], draw: (parts) => breakdown(parts, filter) },
    { fixed: searchBox(filter) },
    { ask: ["devices", query], draw: (page) => deviceTable(page, filter, offset) },
  ];
}

/** Once a verdict has run out and no new counts come, the old ones are wrong. */
function lapsing(node, nextExpiry) {
  if (!nextExpiry) return node;
  node.dataset.expires = new Date(Date.parse(nextExpiry) + 2 * REFRESH_MS).toJSON();
  node.dataset.then = "?";
  return node;
}

function overview(summary, filter) {
  const tiles = Object.entries(summary.verdicts).map(([verdict, number]) => {
    const chosen = filter.verdict === verdict;
    const href = link({ ...filter, verdict: chosen ? "" : verdict });
    const attributes = { class: `tile ${verdict}`, href, "aria-current": chosen };
    const tile = el("a", attributes, el("strong", {}, count(number)), verdict);
    const changes = verdict !== "contraindicated" && (number || verdict === "none");
    return lapsing(tile, changes && summary.next_expiry);
  });
  const alerts = Object.values(summary.open_alerts).reduce((sum, number) => sum + number);
  const lapsed = el("a", { href: link({ verdict: "none" }) }, plural(summary.expired, "device"));
  const lapse = ["Trust has run out for ", lapsed, ". Is a verifier attesting the fleet?"];
  return [
    el("h1", {}, "Fleet"),
    quiet(
      "Last attestation: ",
      when(summary.last_checked_at),
      " · ",
      el("a", { href: link({ list: "alerts" }) }, plural(alerts, "open alert")),
      ` · ${count(summary.awaiting)} awaiting enrolment · ${count(summary.unanswered)} unanswered`,
    ),
    summary.expired > 0 && el("p", { class: "banner" }, lapse),
    el("div", { class: "tiles" }, tiles),
  ];
}

function breakdown(answer, filter) {
  const shares = (title, key, { parts, total }) => {
    const chips = parts.map(({ name, devices, distrusted }) => {
      const chosen = filter[key] === name;
      const href = link({ ...filter, [key]: chosen ? "" : name });
      const bad = distrusted > 0 && el("span", { class: "failed" }, `, ${count(distrusted)} contraindicated`);
      const size = el("span", { class: "quiet" }, ` ${count(devices)}`, bad);
      return el("a", { class: "chip", href, "aria-current": chosen }, el("b", {}, foreign(name)), size);
    });
    const rest = total > parts.length && quiet(`and ${count(total - parts.length)} more; search for them`);
    return total > 0 && el("div", { class: "chips", id: key }, el("h2", {}, title), chips, rest);
  };
  return [shares("Releases", "release", answer.releases), shares("Groups", "group", answer.groups)];
}

const search = el("input", {
  type: "search",
  maxlength: 64,
  placeholder: "Search names, groups and releases",
  "aria-label": "Search",
});
let typingPause;

function searchBox(filter) {
  clearTimeout(typingPause);
  search.oninput = () => {
    clearTimeout(typingPause);
    typingPause = setTimeout(() => {
      if (!search.isConnected) return;
      history.replaceState(history.state, "", link({ ...filter, q: search.value.trim() }));
      show({ typing: true });
    }, 200);
  };
  return search;
}

const stepOf = ({ advice, command }) => el("div", {}, advice, typed(command));

function deviceTable({ devices, total }, filter, offset) {
  const rows = devices.map((device) => [
    deviceLink(device.name),
    verdictOf(device),
    device.group && el("a", { href: link({ ...filter, group: device.group }) }, foreign(device.group)),
    device.release && foreign(device.release),
    when(device.checked_at),
    [el("span", { class: "quiet" }, foreign(device.reason)), device.next_step && stepOf(device.next_step)],
  ]);
  const turn = (text, to) => el("a", { href: link({ ...filter, offset: Math.max(to, 0) }) }, text);
  const shown = `${count(offset + 1)}–${count(offset + rows.length)} of ${count(total)}`;
  const chosen = ["verdict", "release", "group"].filter((key) => filter[key]);
  const nothing = chosen.length || filter.q || offset ? "No device matches." : "No devices yet.";
  const undo = (key) => {
    if (key === "verdict" && !VERDICTS.includes(filter.verdict)) {
      const none = el("a", { href: link({ ...filter, verdict: "none" }) }, "none");
      return el("span", {}, "No verdict is called ", foreign(filter.verdict), ". When trust runs out, it is ", none, ".");
    }
    const attributes = { class: "chip", href: link({ ...filter, [key]: "" }), title: "Remove this filter" };
    return el("a", attributes, `${key}: `, foreign(filter[key]), " ×");
  };
  return el(
    "section",
    { class: "card", id: "devices" },
    chosen.length > 0 && el("p", { class: "chips" }, chosen.map(undo)),
    table(["Device", "Verdict", "Group", "Release", "Attested", "Reason and next step"], rows, nothing),
    el(
      "p",
      { class: "pager" },
      rows.length > 0 && el("span", { class: "quiet" }, shown),
      offset > 0 && turn("Previous", offset - PAGE_ROWS),
      offset + PAGE_ROWS < total && turn("Next", offset + PAGE_ROWS),
    ),
  );
}

function alertsView(state) {
  const draw = (alerts) => {
    const rows = alerts.map((a) => [deviceLink(a.device), a.kind, when(a.raised_at), foreign(a.reason)]);
    return table(["Device", "Kind", "Raised", "Reason"], rows, "No open alerts.");
  };
  return [paged(state, "alerts", "Open alerts", {}, PAGE_ROWS, draw)];
}
