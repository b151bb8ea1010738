import { mapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { hopsOnward, type Onward, onwardsOf } from "../../mesh/istio/gateway/beyond.js";
import type { Entry } from "../../mesh/istio/gateway/entries.js";
import { passageOf } from "../../mesh/istio/gateway/passage.js";
import { refOf, shortName } from "../../mesh/kube/refs.js";
import { present } from "../../rules/wording.js";
import { unique } from "../../support/collections.js";
import { plural } from "../../support/text.js";
import type { CallPath, PathLeg, PathRoute } from "../report.js";

/** What a gateway goes by where it has no route: "port 443, SNI shop.example.com". */
export function enteringAs({ tls: [hello], request }: Entry["sent"], port: number): string {
  const name = hello ? `SNI ${hello.sni ?? "none"}` : request && `host ${request.authority}`;
  return present(`port ${port}`, name).join(", ");
}

function drawOnward(onward: Onward, evidence: Evidence): PathLeg {
  const { label, share, service, addresses, backend, subset } = onward;
  const usable = addresses.filter(({ excluded }) => !excluded).length;
  const lack = !service
    ? "no such Service"
    : backend.subset && !subset
      ? "no such subset"
      : usable === 0 && "no endpoints";
  if (lack) return { backend: label, share, endpoints: lack, state: "unknown" };
  const hops = optional(() => hopsOnward(onward, evidence)) ?? [];
  const policy = hops.map((hop) =>
    hop.trace.ending ? `its proxy would refuse: ${hop.trace.ending.detail}` : "its proxy admits the gateway",
  );
  return {
    backend: label,
    share,
    endpoints: plural(usable, "endpoint"),
    policy: unique(policy).join("; "),
    state: "unknown",
  };
}

/** A gateway with no proxy to ask is drawn from the declared objects. */
export function declaredPath(entry: Entry, evidence: Evidence): CallPath {
  const { call, unread, sent, port } = entry;
  const { outcome, route, rule } = passageOf(entry, evidence);
  const legs = mapTogether(onwardsOf(entry, evidence), (onward) => drawOnward(onward, evidence));
  const drawn: PathRoute =
    outcome === "routed" && route && rule
      ? {
          route: `${shortName(refOf(route))} ${rule.field.replace("spec.", "")}`,
          legs,
          state: "unknown",
          outcome: legs.length > 0 ? undefined : "not followed further",
        }
      : {
          route: enteringAs(sent, port),
          legs: [],
          outcome: unread ? "no route that you can read takes it" : "no gateway takes it",
          state: unread ? "unknown" : "broken",
        };
  return {
    caller: unread?.front?.name ?? (unread ? "the gateway" : call.caller.label),
    target: call.label,
    routes: [drawn],
    facts: unread ? ["This is what is declared, since the gateway's proxy cannot be read."] : [],
  };
}
