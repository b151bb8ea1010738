import type { XdsRequest } from "../../evidence/envoy/subscription.js";
import type { Evidence } from "../../evidence/evidence.js";
import { type GetQuestion, subscriptionsOf } from "./get-question.js";

/** Whom to ask, as whom, and for what. */
export interface Target {
  /** The server and the node, in words. */
  subject: string;
  request: XdsRequest;
}

const PROTOCOL_NAMES = { sotw: "SotW", delta: "Delta", rest: "REST" };

/** `given` is what the flags hold beyond the question. A replay has none, and sends nothing. */
export function targetOf(
  question: GetQuestion,
  given: Pick<XdsRequest, "server" | "node"> | undefined,
  evidence: Evidence,
): Target {
  const { protocol, ads, direct } = question;
  const how = `${PROTOCOL_NAMES[protocol]}${ads ? " ADS" : protocol === "rest" ? "" : " per type"}`;
  const { address = "", nodeId } = direct ?? {};
  const { server, node } = given ?? { server: { peer: { address }, protocol, ads }, node: { id: nodeId } };
  return {
    subject: `${address} as node ${nodeId}, over ${how}`,
    request: { server, node, ...subscriptionsOf(question) },
  };
}
