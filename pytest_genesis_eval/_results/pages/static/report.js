// The one-file report: its only run is inside the page.

const [OUTLINE, RUN] = JSON.parse(document.getElementById("data").textContent);
const HOME = "run";
const NAVIGATION = { run: "Run" };

const source = {
  run: async () => OUTLINE,
  async case({ suite = 0, id }) {
    const { cases, preamble } = RUN.suites[suite];
    const found = cases.find((one) => one.id === id);
    if (!found) throw new Error(`This run has no case ${id}.`);
    return { ...found, messages: [...preamble, ...found.messages] };
  },
};
