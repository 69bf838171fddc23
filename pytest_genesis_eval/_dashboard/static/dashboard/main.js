// The dashboard starts here.

import { startRouter } from "../router.js";
import { caseView } from "../shared/case.js";
import { runView } from "../shared/run.js";
import { annotateView } from "./annotate.js";
import { runStore } from "./api.js";
import { compareView } from "./compare.js";
import { evolutionView } from "./evolution.js";
import { overviewView } from "./overview.js";
import { playgroundView } from "./playground.js";
import { recordView } from "./record.js";
import { recordsView } from "./records.js";
import { runsView } from "./runs.js";
import { behindSignIn } from "./sign-in.js";

startRouter({
  overview: { title: "Overview", show: behindSignIn(overviewView) },
  runs: { title: "Runs", show: behindSignIn(runsView) },
  run: { under: "runs", show: behindSignIn((query) => runView(runStore, query)) },
  case: { under: "runs", show: behindSignIn((query) => caseView(runStore, query)) },
  compare: { title: "Compare", show: behindSignIn(compareView) },
  records: { title: "Records", show: behindSignIn(recordsView) },
  record: { under: "records", show: behindSignIn(recordView) },
  annotate: { title: "Annotate", show: behindSignIn(annotateView) },
  playground: { title: "Playground", show: behindSignIn(playgroundView) },
  evolution: { title: "Evolution", show: behindSignIn(evolutionView) },
});
