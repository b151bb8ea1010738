import { referencesOf } from "../../../evidence/envoy/references.js";
import { type Resource, XDS } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { statOf } from "../../../mesh/envoy/counters.js";
import { dumpOf, lastingWarming } from "../../../mesh/envoy/sync.js";
import { groupBy } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { type Asked, proxies, proxyRef, refAt, scopeOf, streamOf } from "../call-subjects.js";
import { bearingOf } from "../held-subjects.js";
import { NO_LISTENER } from "./call-no-listener.js";

function draftOf([resource, ...others]: [Resource, ...Resource[]], asked: Asked, evidence: Evidence): Draft {
  const config = configOf(dumpOf(asked.proxy, evidence));
  const { type, name } = resource;
  const scopes = bearingOf(resource, asked, evidence);
  const awaited = referencesOf(resource).filter((each) => each.use === "config" && !config.find(each.type, each.name));
  const names = listOf(awaited.map((each) => `${XDS[each.type].noun} ${each.name}`));
  const state = config.find(type, name) ? "an older version is still in use" : "it is not in use";
  const more =
    others.length > 0 ? ` So ${others.length > 1 ? "are" : "is"} ${listOf(others.map((each) => each.name))}.` : "";
  return {
    culprit: refAt({ resource, path: awaited[0]?.path ?? [] }, asked.proxy),
    stream: streamOf(resource),
    message: `The ${XDS[type].noun} ${name} is warming, so ${state}.${more}`,
    effect: scopes.length > 0 ? "inert" : "later",
    scopes: scopes.length > 0 ? scopes : [scopeOf(resource)],
    evidence: [
      { source: asked.proxy.name, detail: names ? `it waits for ${names}` : "its config_dump lists it as warming" },
    ],
    help: `${type === "sds" ? "Serve that secret" : "Serve what it waits for"}, or correct the name.${type === "cds" ? " Envoy takes no other update of its clusters meanwhile." : ""}`,
  };
}

/** Until then even a listener of the bootstrap, which the dump shows as in effect, answers no one. */
function isStarting({ proxy }: Asked, evidence: Evidence): boolean {
  const stat = (name: string, sample: Evidence): number => statOf(proxy, [`listener_manager.${name}`], sample);
  const isHidden = dumpOf(proxy, evidence).bootstrap?.stats_config?.stats_matcher !== undefined;
  if (isHidden || stat("listener_added", evidence) === 0) return false;
  return stat("workers_started", evidence) === 0 && stat("workers_started", evidence.later()) === 0;
}

export const heldWarming = defineRule({
  id: "envoy/held-warming",
  axis: "behavior",
  stage: "control-plane",
  views: ["held"],
  explains: ["envoy/call-no-listener", "envoy/call-no-cluster", "envoy/call-handshake-failed"],
  isOfTransit: true,
  page: {
    title: "Accepted config is still warming",
    cause:
      "A listener waits for its route table, a cluster for its endpoints, and either for its secrets. Until they come or initial_fetch_timeout passes, the older version serves, or nothing does.",
    fix: "Serve what it waits for, under the name that it asks for.",
  },
  subjects: proxies,
  check(asked, evidence) {
    const { proxy } = asked;
    // What is off the call's path is one warning for each type.
    const groups = groupBy(lastingWarming(proxy, evidence), (each) => bearingOf(each, asked, evidence)[0] ?? each.type);
    const drafts = [...groups.values()].map((group) => draftOf(group, asked, evidence));
    if (!isStarting(asked, evidence)) return drafts;
    const starting: Draft = {
      culprit: proxyRef(proxy),
      message: "No call is answered, because Envoy is still waiting for its first config.",
      effect: "fails",
      seenAs: ["reset", "timeout", "Unavailable"],
      scopes: [NO_LISTENER],
      evidence: [{ source: proxy.name, detail: "its workers have not started" }],
      help: "Its /init_dump lists what it waits for.",
    };
    return [starting, ...drafts];
  },
});
