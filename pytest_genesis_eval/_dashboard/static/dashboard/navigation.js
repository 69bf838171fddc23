// These are the dashboard's first view, and the titles of the views in its navigation bar.

const HOME_VIEW = "overview";
const NAVIGATION = {
  overview: "Overview",
  runs: "Runs",
  compare: "Compare",
  records: "Records",
  annotate: "Annotate",
  playground: "Playground",
  evolution: "Evolution",
};
