// This script sets up the one-file report, whose only run is inside the page.

const HOME_VIEW = "run";
const NAVIGATION = { run: "Run" };

const [RUN_OUTLINE, COMPACT_RUN] = JSON.parse(document.getElementById("data").textContent);
const WHOLE_RUN = withRepeatsPutBack(COMPACT_RUN);

/** Where the views `run` and `case` read from. It has no `history`, as it knows only one run. */
const runStore = {
  /** Returns the run without its samples. */
  async outline() {
    return RUN_OUTLINE;
  },

  /** Returns one case with its samples, and with the suite's messages before its own. */
  async case({ suite = 0, id: caseId }) {
    const { cases, preamble } = WHOLE_RUN.suites[suite];
    const found = cases.find((result) => result.id === caseId);
    if (!found) {
      throw new Error(`This run has no case ${caseId}.`);
    }
    return { ...found, messages: [...preamble, ...found.messages] };
  },
};
