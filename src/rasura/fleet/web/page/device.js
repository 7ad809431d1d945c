// One device: its verdict, next step, readings, alerts, erasures and history.

const PLOTTED_READINGS = 500;

function deviceView(state) {
  const name = state.device;
  return [
    { ask: ["device", { name }], draw: ({ device }) => standing(device) },
    paged(state, "readings", "Readings", { name, limit: PLOTTED_READINGS }, 10, readingsOf),
    paged(state, "alerts", "Alerts", { name, ended: true }, 10, alertsOf),
    paged(state, "erasures", "Erasures", { name }, 10, erasuresOf),
    paged(state, "history", "History", { name }, 25, historyOf),
  ];
}

function standing(device) {
  const step = device.next_step;
  const grounds = TRUSTING.includes(device.verdict) ? device.rests_on : [];
  const ending = TRUSTING.includes(device.verdict) ? "Trust ends" : "Trust ended";
  const dated = device.expires_at && (grounds.length > 0 || Date.parse(device.expires_at) <= clock.now());
  return [
    el("h1", {}, foreign(device.name), " ", verdictOf(device)),
    quiet(foreign(device.reason)),
    step && card("Next step", stepOf(step)),
    card(
      "Last attestation",
      facts([
        ["Board", device.board],
        ["Group", device.group && el("a", { href: link({ group: device.group }) }, foreign(device.group))],
        ["Release", device.release && foreign(device.release)],
        ["Attested", when(device.checked_at)],
        [ending, dated ? when(device.expires_at) : null],
      ]),
      facts([["Measurement", device.measurement && el("code", {}, device.measurement)]]),
      grounds.length > 0 && facts([["It rested on", list(grounds)]]),
    ),
  ];
}

function readingsOf(shown, all) {
  const trust = (r) => (r.confirmed ? "confirmed" : "trusted");
  const rows = shown.map((reading) => [
    when(reading.at),
    reading.trusted ? trust(reading) : el("span", { class: "pill contraindicated" }, "untrusted"),
    el("code", {}, foreign(reading.text ?? `0x${reading.hex}`)),
  ]);
  return [...plots(all), table(["Received", "Trust", "Data"], rows, "No readings.")];
}

function alertsOf(alerts) {
  const ended = (a) => (a.ended_at ? when(a.ended_at) : el("span", { class: "pill warning" }, "open"));
  const rows = alerts.map((a) => [when(a.raised_at), ended(a), a.kind, foreign(a.reason)]);
  return table(["Raised", "Ended", "Kind", "Reason"], rows, "No alerts.");
}

function erasuresOf(erasures) {
  const entries = erasures.map(({ id, at, reason, report }) => {
    const title = [when(at), " · ", foreign(reason)];
    if (!report) return el("p", { class: "failed" }, title);
    return el("details", { id: `erasure-${id}` }, el("summary", {}, title), erasureReport(report));
  });
  return entries.length ? entries : quiet("No erasures.");
}

function erasureReport(report) {
  const regions = report.regions.map((region) => [
    foreign(region.name),
    el("code", {}, `0x${region.address.toString(16).padStart(8, "0")}`),
    count(region.length),
    region.state,
    region.note,
  ]);
  return [
    facts([
      ["Protocol", `${report.protocol}, ${report.hash}`],
      ["Covered", plural(report.covered_bytes, "byte")],
      ["Unproven", plural(report.unproven_bytes, "byte")],
      ["With an accomplice", plural(report.unproven_bytes_with_accomplice, "byte")],
      ["Timed rounds", `${count(report.rounds)}, ${count(report.late_rounds)} late`],
      ["Risk", report.risk.toExponential(1)],
      ["Identity", report.identity_proved ? "proved" : "not proved"],
    ]),
    table(["Region", "Address", "Bytes", "State", "Note"], regions),
    facts([["Assumptions", list(report.assumptions)]]),
  ];
}

function historyOf(events) {
  const repeats = (e) => (e.last_at ? quiet(`${count(e.count)} times, last `, when(e.last_at)) : null);
  // Only an attestation finds `none`. Of another event, that says there was no finding.
  const found = (e) => (e.kind === "attest" || e.verdict !== "none" ? e.verdict : "");
  const rows = events.map((e) => [when(e.at), e.kind, found(e), [foreign(e.reason), repeats(e)]]);
  return table(["When", "Event", "Verdict then", "Reason"], rows, "No events.");
}
