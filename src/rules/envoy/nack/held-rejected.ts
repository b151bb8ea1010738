import type { PlainEnvoy } from "../../../evidence/envoy/proxy.js";
import { XDS, XDS_TYPES } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { configOf, resourceRef } from "../../../mesh/envoy/config.js";
import { type Refusal, refusalsOf, WHERE_TEXT_IS } from "../../../mesh/envoy/refusals.js";
import { dumpOf } from "../../../mesh/envoy/sync.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule, expand } from "../../rule.js";
import { type Asked, proxies, proxyRef, refAt, scopeOf, streamOf } from "../call-subjects.js";
import { bearingOf } from "../held-subjects.js";
import { lint } from "../lint.js";
import { reasonsFor } from "../reasons.js";

/** With `asked`, it also explains what that call meets. */
export function rejectionDraft(refusal: Refusal, proxy: PlainEnvoy, evidence: Evidence, asked?: Asked): Draft {
  const { type, text, seen } = refusal;
  const dump = dumpOf(proxy, evidence);
  const flaws = reasonsFor(refusal, proxy, evidence);
  const names = flaws.length > 0 ? unique(flaws.flatMap(({ resource }) => resource?.name ?? [])) : refusal.names;
  const quoted = dump.rejections.find((each) => each.type === type && each.name === names[0])?.resource;
  const [flaw] = flaws;
  const resource = flaw?.resource ?? quoted;
  const named = names.map((name) => resourceRef({ type, name }));
  const keeps = names.length === 0 || names.some((name) => configOf(dump).find(type, name));
  const what =
    names.length === 0
      ? `an update of its ${XDS[type].noun}s`
      : `${XDS[type].noun} ${names.length > 1 && !flaw ? "updates for " : ""}${listOf(names)}`;
  const lines = [text ?? seen, ...flaws.slice(0, 3).map(({ draft }) => draft.message.replace(/\.$/, ""))];
  const find = `${WHERE_TEXT_IS}${proxy.xds ? "" : " With --xds, meshdx looks for it in what is served."}`;
  return {
    culprit: resource
      ? refAt({ resource, path: flaw?.path ?? [] }, proxy)
      : (named[0] ?? proxyRef(proxy, `${type}_config`)),
    alternatives: named.slice(0, 5),
    stream: streamOf({ type }),
    message: `Envoy rejects ${what}, and ${keeps ? "goes on with what it had before" : "has no earlier version to go on with"}.`,
    effect: "rejected",
    scopes: [
      "rejected/",
      ...names.map((name) => scopeOf({ type, name })),
      ...(resource && asked ? bearingOf(resource, asked, evidence) : []),
    ],
    rejection: {
      text,
      resources: names,
      loses: flaw?.draft.rejection?.loses,
      proxies: [proxy.name],
      restartSafe: keeps ? false : undefined,
    },
    evidence: lines.map((detail, index) => ({ source: index === 0 ? proxy.name : "lint", detail })),
    help: `${flaw?.draft.help ?? (text ? "Mend it where it is served from." : find)}${keeps ? " Do not restart Envoy first: it would lose the version that works." : ""}`,
  };
}

/** A bootstrap has not been tried, so what Envoy would refuse in it is predicted. */
function startFailures({ proxy }: Asked, evidence: Evidence): Draft[] {
  const dump = dumpOf(proxy, evidence);
  if (dump.resources[0]?.at?.[0] !== "static_resources") return [];
  return lint(configOf(dump)).flatMap(({ resource, path, draft }) =>
    draft.effect === "rejected"
      ? [{ ...draft, scopes: ["rejected/"], culprit: resource ? refAt({ resource, path }, proxy) : draft.culprit }]
      : [],
  );
}

export const heldRejected = defineRule({
  id: "envoy/held-rejected",
  axis: "nack",
  stage: "control-plane",
  views: ["held"],
  explains: [
    "envoy/call-no-listener",
    "envoy/call-no-route",
    "envoy/call-no-cluster",
    "envoy/call-no-endpoints",
    "envoy/call-filter-missing",
    "envoy/call-handshake-failed",
    "envoy/held-stale",
    "envoy/held-warming",
  ],
  page: {
    title: "Envoy has rejected config",
    cause:
      "It keeps the last version that it accepted, and a new Envoy would have none. Its dump has the reason only for a listener; for other types it keeps a count, and writes the reason to its log.",
    fix: "Mend the resource where it is served from, before any restart.",
  },
  subjects: expand(proxies, (asked) => XDS_TYPES.map((type) => ({ ...asked, type }))),
  check(subject, evidence) {
    const { type, proxy } = subject;
    const predicted = type === "lds" ? startFailures(subject, evidence) : [];
    return predicted.length > 0
      ? predicted
      : refusalsOf(type, proxy, evidence).map((each) => rejectionDraft(each, proxy, evidence, subject));
  },
});
