import type { Route } from "../../evidence/envoy/messages.js";
import type { Evidence } from "../../evidence/evidence.js";
import { seenAs } from "../../mesh/envoy/call.js";
import type { Ending } from "../../mesh/envoy/trace/types.js";
import type { Branch } from "../../mesh/istio/branches.js";
import type { Call } from "../../mesh/istio/call.js";
import { type Hop, proxyName } from "../../mesh/istio/hops.js";
import { hopsBefore } from "../../mesh/istio/journey.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import { sawOneOf } from "../../mesh/statuses.js";
import { percent } from "../../support/text.js";
import type { Draft } from "../rule.js";

// Phrases and parts of findings that several of Istio's rules share.

/** "GET /books", or what stands for it when there is no request. */
export function theCall({ origin, target, label }: Call): string {
  if (origin !== "named") return `a call to ${label}`;
  return target.scheme === "tcp"
    ? `a connection to ${label}`
    : target.protocol === "grpc"
      ? target.path
      : `${target.method} ${target.path}`;
}

/** "answers 503 NC", or "closes the connection". */
export function answers({ target }: Call, ending: Pick<Ending, "status" | "flag">): string {
  if (ending.status === undefined) return "closes the connection";
  const [http, grpc] = seenAs(ending);
  return `answers ${target.protocol === "grpc" ? grpc : http}${ending.flag ? ` ${ending.flag}` : ""}`;
}

/** What the caller may see when a hop ends its call. A proxy in front turns a closed connection into a 503. */
export function seenFrom(hop: Hop, ending: Pick<Ending, "status" | "flag">): string[] {
  const isBehindHttp = hopsBefore(hop).some(({ trace }) => trace.isHttp);
  return ending.status === undefined && isBehindHttp ? ["503", "Unavailable", "UC", "UF", "URX"] : seenAs(ending);
}

/** A filter that cannot be run may have changed the request before this step, so only --status can then confirm it. */
export function refuseDoubtful(hop: Hop, statuses: readonly string[]): void {
  const [doubt] = [...hopsBefore(hop), hop].flatMap(({ trace }) => trace.stream.doubts);
  if (doubt && !sawOneOf(hop.call, statuses)) throw doubt;
}

/** The message and the statuses of a cluster that cannot take its share of the calls. */
export function deadBranch({ hop, leg, call }: Branch, cause: string): Pick<Draft, "message" | "effect" | "seenAs"> {
  if (!hop || !leg?.ending)
    return {
      message: `${cause}, so the connection is refused.`,
      effect: "fails",
      seenAs: ["reset", "timeout", "503", "Unavailable", "UF", "URX"],
    };
  const share = leg.share < 1 ? ` for ${percent(leg.share)} of the calls` : "";
  return {
    message: `${cause}, so ${proxyName(hop)} ${answers(call, leg.ending)}${share}.`,
    effect: "fails",
    seenAs: seenFrom(hop, leg.ending),
  };
}

/** The workload that a hop's proxies belong to, which is named where no object can be. */
export const ownerOf = ({ pod }: Hop, evidence: Evidence): ObjectRef => topOwner(pod, evidence);

/** "/books* (on x-canary)". */
export function describeMatch({ match = {} }: Route): string {
  const path =
    match.prefix !== undefined
      ? `${match.prefix}*`
      : (match.path ?? match.path_separated_prefix ?? match.safe_regex?.regex ?? "a template");
  const conditions = [...(match.headers ?? []), ...(match.query_parameters ?? [])].map(({ name = "" }) =>
    name.replace(/^:/, ""),
  );
  return conditions.length > 0 ? `${path} (on ${conditions.join(", ")})` : path;
}
