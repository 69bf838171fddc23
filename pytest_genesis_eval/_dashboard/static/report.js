// The one-file report starts here.

import { runStore } from "./embedded-run.js";
import { startRouter } from "./router.js";
import { caseView } from "./shared/case.js";
import { runView } from "./shared/run.js";

startRouter({
  run: { title: "Run", show: (query) => runView(runStore, query) },
  case: { show: (query) => caseView(runStore, query) },
});
