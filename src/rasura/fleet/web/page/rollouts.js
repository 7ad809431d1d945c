// Roll-outs, and the devices of one.

function rolloutTable(rollouts) {
  const rows = rollouts.map((rollout) => [
    el("a", { href: link({ rollout: rollout.id }) }, `${rollout.id}: `, foreign(rollout.version)),
    pill(rollout.state),
    foreign(rollout.group ?? "all devices"),
    `wave ${rollout.wave} of ${rollout.waves.length}`,
    progress(rollout),
  ]);
  return table(["Roll-out", "State", "Group", "Wave", "Progress"], rows, "No roll-outs.");
}

function progress({ devices, waves, reason }) {
  const max = waves.reduce((sum, number) => sum + number, 0);
  return [
    el("progress", { value: devices.confirmed ?? 0, max: max || 1 }),
    ` ${count(devices.confirmed ?? 0)} of ${count(max)} confirmed`,
    reason && quiet(foreign(reason)),
  ];
}

function activeRollouts(active) {
  return active.length > 0 && card("Roll-outs under way", rolloutTable(active));
}

function rolloutsView(state) {
  return [paged(state, "rollouts", "Roll-outs", {}, 20, rolloutTable)];
}

function rolloutView({ rollout: id, state, after }) {
  const query = { id, state, after, limit: PAGE_ROWS + 1 };
  return [{ ask: ["rollout", query], draw: (answer) => oneRollout(answer, state, after) }];
}

function oneRollout({ rollout, devices }, state, after) {
  const here = { rollout: rollout.id };
  const chips = Object.entries(rollout.devices).map(([name, number]) => {
    const href = link({ ...here, state: name === state ? "" : name });
    return number > 0 && el("a", { class: "chip", href, "aria-current": name === state }, `${count(number)} ${name}`);
  });
  const shown = devices.slice(0, PAGE_ROWS);
  const rows = shown.map((d) => [deviceLink(d.name), pill(d.state), d.wave ? `wave ${d.wave}` : "", foreign(d.reason)]);
  const choices = ["resume", "cancel"].map((verb) => typed(`rasura rollout ${verb} ${rollout.id}`));
  return [
    el("h1", {}, `Roll-out ${rollout.id}: `, foreign(rollout.version), " ", pill(rollout.state)),
    el("div", {}, progress(rollout)),
    rollout.state === "paused" && card("Next step", "Find out what happened, and then go on or give up.", choices),
    card(
      "Plan",
      facts([
        ["Group", foreign(rollout.group ?? "all devices")],
        ["Wave", `${rollout.wave} of ${rollout.waves.length}`],
        ["Devices in each", rollout.waves.map(count).join(" · ")],
        ["Failures", `${count(rollout.failures)}, of ${count(rollout.max_failures)} allowed`],
        ["Started", when(rollout.started_at)],
        ["Wave ends", rollout.wave_ends_at && when(rollout.wave_ends_at)],
        ["Ended", rollout.ended_at && when(rollout.ended_at)],
      ]),
    ),
    card(
      "Devices",
      el("p", { class: "chips" }, chips),
      table(["Device", "State", "Wave", "Reason"], rows, "No device matches."),
      el(
        "p",
        { class: "pager" },
        after && el("a", { href: link({ ...here, state }) }, "First"),
        devices.length > PAGE_ROWS && el("a", { href: link({ ...here, state, after: shown.at(-1).name }) }, "Next"),
      ),
    ),
  ];
}
