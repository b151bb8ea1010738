import type { Run } from "../../diagnosis/examination.js";
import { mapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { notConverged } from "../../rules/change/index.js";
import type { Draft } from "../../rules/rule.js";
import { groupBy } from "../../support/collections.js";
import { capitalize, listOf } from "../../support/text.js";
import { holdingsOf } from "../holdings.js";
import type { Aim } from "./aim.js";
import { istioProgress } from "./istio.js";
import { type Lag, type Progress, progress } from "./lag.js";
import { linkerdProgress } from "./linkerd.js";
import { plainProgress, type Wanted } from "./plain.js";

const MOST_DETAILS = 6;

/** How far a change that the API server holds has got. `meanwhile` may be called to start other questions early. */
export function progressOf(aim: Aim, evidence: Evidence, meanwhile: () => void, wanted?: Wanted): Progress {
  if (aim.watch.envoys.length > 0) return plainProgress(aim, wanted, evidence);
  const byMesh = groupBy(holdingsOf(aim.watch, evidence), ({ mesh }) => mesh);
  return progress(
    ...mapTogether([...byMesh], ([mesh, holdings]) =>
      mesh === "istio" ? istioProgress(holdings, aim, meanwhile, evidence) : linkerdProgress(holdings, aim, evidence),
    ),
  );
}

const HELP: Record<Lag["stage"], string> = {
  rollout: "Look at its pods, or give it a longer --timeout.",
  replica: "A replica that is cut off from the API server stays Ready. Replace it.",
  debounce: "Give it a longer --timeout.",
  proxy: "Run meshdx diagnose on it before any restart: under a rejected config a new proxy has none.",
  drain: "Give it a longer --timeout, or leave out --wait-for-drain.",
};

export const describeLag = ({ who, details }: Lag): string => `${who} ${details[0]}`;

function draftOf(lags: [Lag, ...Lag[]]): Draft {
  const [first] = lags;
  const { stage, culprit, alternatives: [pod] = [] } = first;
  const details = lags.flatMap(({ who, details }) =>
    details.map((detail) => ({ source: who.replace(/,$/, ""), detail })),
  );
  const others =
    lags.length > 1
      ? ` So is ${listOf(
          lags.slice(1).map(({ who }) => who),
          2,
        )}.`
      : "";
  return {
    culprit,
    alternatives: lags.flatMap(({ alternatives = [] }) => alternatives).slice(0, MOST_DETAILS),
    effect: "fails",
    message: `${capitalize(first.who)} is behind: it ${first.details[0]}.${others}`,
    evidence: details.slice(1, MOST_DETAILS + 1),
    help: stage === "replica" && !pod ? "Check that the server is up, and has been given the change." : HELP[stage],
    kubectl: stage === "replica" && pod ? ["delete", "pod", pod.name] : ["get", "pods"],
  };
}

/** A replica that is behind explains its proxies, so they are left out beside it. */
export function lagRun(lags: readonly Lag[]): Run {
  const told = lags.some(({ stage }) => stage === "replica") ? lags.filter(({ stage }) => stage === "replica") : lags;
  const groups = groupBy(told, ({ stage, culprit }) => JSON.stringify([stage, culprit]));
  return { rule: notConverged, outcome: { scope: "change/", drafts: [...groups.values()].map(draftOf) } };
}
