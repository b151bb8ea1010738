import {
  atFirst,
  call,
  component,
  deploy,
  fault,
  fqdn,
  getGives,
  metric,
  operator,
  profile,
  profileRoute,
  route,
  server,
  survey,
} from "../../support/world.js";
import { error, healthy, instead, type RuleCases, under, unknown, warning } from "../../support/world-cases.js";

const DESTINATION = "Deployment/linkerd-destination";
const down = component("destination", { ready: false });
const stale = getGives("web", { pods: { "web-gone": "10.0.2.9" } });
const mute = fault(/linkerd-destination-0:8086/, "timeout", { peer: "mute" });
const overflows = (name: string, first: number, then: number) =>
  metric("linkerd-destination-0", "endpoint_updates_queue_overflow", { service: `${fqdn(name)}:80` }, first, then);
const timed = profile({ routes: [profileRoute("/books", { timeout: "1s" })] });
const undecodable = profile({ opaquePorts: ["25"] }, { name: "mail", namespace: "store" });

// The world's replicas serve no profile, route or Server, so declaring one makes them stale.
export const CONTROL_PLANE: RuleCases = {
  "control-plane-down": [
    error("no replica is ready", DESTINATION, operator, down),
    error("it has no pods", DESTINATION, operator, component("destination", { pods: [] })),
    healthy("one of two is ready", operator, component("destination", { pods: [{ ready: false }, {}] })),
  ],
  "replica-unresponsive": [
    error("it is mute while its proxy answers", DESTINATION, operator, mute),
    unknown(
      "our own path to it fails",
      "destination linkerd/linkerd-destination-0:8086",
      operator,
      fault(/linkerd-destination-0:(8086|4191)/, "timeout", { peer: "mute" }),
    ),
    healthy(
      "it answers the second time",
      operator,
      atFirst(fault(/8086.*meshdx\.invalid/, "timeout", { peer: "mute" })),
    ),
  ],
  "replica-stale": [
    error("it serves a dead pod", DESTINATION, operator, stale),
    error("it is silent about ready pods", DESTINATION, operator, getGives("web", { pods: {} })),
    error("it does not know the Service", DESTINATION, operator, getGives("web", { code: "NotFound" })),
    error("it lacks a profile", DESTINATION, operator, timed),
    error("it lacks a route", DESTINATION, operator, route("r", [{ timeouts: { request: "1s" } }])),
    healthy("it catches up", operator, atFirst(stale)),
    healthy("it knows a dialled pod", operator, call("http://10.0.2.1:8080/")),
  ],
  "inbound-stale": [
    error("it lacks a Server", DESTINATION, operator, server("web", { accessPolicy: "all-authenticated" })),
    healthy("the Server was just deleted", operator, atFirst(server("web", { accessPolicy: "all-authenticated" }))),
  ],
  "profiles-frozen": [
    error("a profile anywhere has an array", "ServiceProfile/mail spec.opaquePorts", operator, timed, undecodable),
    error("that keeps the replicas from starting", "ServiceProfile/mail spec.opaquePorts", operator, down, undecodable),
    instead("replica-stale", "every profile decodes", operator, timed),
  ],
  "backend-unresolved": [
    error("Get fails twice for a Service that exists", DESTINATION, operator, getGives("web", { code: "Internal" })),
    healthy("the stream ends once", operator, atFirst(getGives("web", { code: "OK" }))),
  ],
  "endpoints-silent": [
    under("scaled-to-zero", error("the Service is empty", "Service/web", operator, deploy("web", { pods: [] }))),
    under(
      "scaled-to-zero",
      warning("no call is named", "Service/web", operator, deploy("web", { pods: [] }), survey()),
    ),
    instead("replica-stale", "the replica still has a pod", operator, deploy("web", { pods: [] }), stale),
    instead("replica-unresponsive", "the replica answers nothing", operator, deploy("web", { pods: [] }), mute),
  ],
  "queue-overflow": [
    error("the counter grows", "Service/web", operator, overflows("web", 2, 5)),
    healthy("it is old", operator, overflows("web", 5, 5)),
    healthy("it is another Service's", operator, overflows("other", 2, 5)),
  ],
};
