import { formatPath } from "../../../evidence/envoy/messages.js";
import { XDS } from "../../../evidence/envoy/resources.js";
import { servedTraceOf } from "../../../mesh/envoy/passage.js";
import { answerText } from "../../../mesh/envoy/route-words.js";
import { lastingDrift } from "../../../mesh/envoy/sync.js";
import type { Trace } from "../../../mesh/envoy/trace/types.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { proxies, refAt, streamOf } from "../call-subjects.js";
import { bearingOf } from "../held-subjects.js";

function fateOf({ ending, legs }: Trace): string {
  const fates = legs.map((leg) => (leg.ending ? `get ${answerText(leg.ending)}` : `go to cluster ${leg.name}`));
  return ending ? `get ${answerText(ending)}` : fates.join(" or ");
}

export const heldStale = defineRule({
  id: "envoy/held-stale",
  axis: "behavior",
  stage: "control-plane",
  views: ["served", "held"],
  isOfTransit: true,
  page: {
    title: "Envoy does not hold what its server serves",
    cause:
      "A resource on the call's path differed in two samples. Envoy rejected it, is cut off, is held up by a warming cluster, or talks to another server.",
    fix: "Look for a rejection in Envoy's log, and check that --xds and the node are those of this Envoy.",
  },
  subjects: only(proxies, ({ proxy }) => proxy.xds !== undefined),
  check(asked, evidence) {
    const { question, proxy } = asked;
    const trace = servedTraceOf(question, evidence);
    const fate = trace && fateOf(trace);
    return lastingDrift(proxy, evidence).flatMap(({ type, name, served, held, paths }) => {
      const [resource] = [served, held].flatMap((each) =>
        each && bearingOf(each, asked, evidence).length > 0 ? [each] : [],
      );
      if (!resource) return [];
      const what = `${XDS[type].noun} ${name}`;
      const state = served
        ? held
          ? `holds a version of ${what} that differs from the served one`
          : `lacks ${what}, which is served`
        : `still holds ${what}, which is no longer served`;
      const seen = [
        ...(paths.length > 0 ? [`the two differ at ${listOf(paths.map(formatPath))}`] : []),
        ...(fate ? [`with what it serves, the call would ${fate}`] : []),
      ];
      return [
        {
          culprit: refAt({ resource, path: paths[0] ?? [] }, proxy),
          stream: streamOf(resource),
          message: `Envoy ${state}.`,
          effect: "inert",
          scopes: bearingOf(resource, asked, evidence).slice(0, 1),
          evidence: seen.map((detail) => ({ source: String(proxy.xds), detail })),
          help: "Look for a rejection in Envoy's log, and check that it talks to this server.",
        },
      ];
    });
  },
});
