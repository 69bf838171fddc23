// Two runs or variants, side by side.

views.set("compare", async (query) => {
  const runs = await api("dashboard/runs");
  if (runs.length < 2) return empty("Comparing takes two runs, or two variants.", "pytest cases --genesis-variant default,NAME");
  const key = (run) => `${run.run}:${run.suite}`;
  const earlier = runs.slice(1).find((run) => run.path === runs[0].path) ?? runs[1];
  const sides = { old: query.old ?? key(earlier), new: query.new ?? key(runs[0]) };
  const [old, now] = [sides.old, sides.new].map((side) => ({ run: side.split(":")[0], suite: side.split(":")[1] }));
  const found = await api("dashboard/compare", { old: old.run, old_suite: old.suite, new: now.run, new_suite: now.suite });
  const options = runs.map((run) => [key(run), `${when(run.startedAt)} ${suiteName(run)}: ${run.verdict}`]);
  const picker = (label, side) => field(label, select(options, sides[side], (value) => (location.hash = address("compare", { ...sides, [side]: value }))));
  const cell = (at, id, side) => [link("case", { ...at, id }, badge(side.status), ` ${side.passes}`), h("pre.short", side.answer)];
  const row = (pair) => [[pair.id, pair.changed && h("div", badge("changed"))], cell(old, pair.id, pair.old), cell(now, pair.id, pair.new)];
  const verdict = found.worse.length ? h("ul.bad", found.worse.map((line) => h("li", line))) : h("p", "No metric is worse in B beyond noise.");
  const changed = found.cases.filter((pair) => pair.changed).length;
  return [
    h("h1", "Compare"),
    h("div.controls", picker("A", "old"), picker("B", "new")),
    found.comparison.cases ? card(null, verdict, comparisonView(found.comparison, ["A", "B"])) : empty("These have no unedited case in common."),
    card(`${count(changed)} of ${count(found.cases.length)} cases changed`, quiet("Nothing is redrawn here, so one changed case may be noise."), h("div.pairs", longTable(["Case", "A", "B"], found.cases, row))),
  ];
});
