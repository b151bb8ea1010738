import type { Node } from "../../evidence/envoy/messages.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import type { XdsServer } from "../../evidence/envoy/subscription.js";
import { type Gap, gap } from "../../evidence/observation.js";
import { peerName } from "../../evidence/query.js";
import type { Redactor } from "../../evidence/redactor.js";
import { messageOf } from "../../support/errors.js";
import type { KubeConnection } from "../kube-connection.js";
import type { Holdings } from "./holdings.js";
import type { Response } from "./responses.js";

export interface XdsAccess {
  /** Called only for a pod, so that an address needs no kubeconfig. */
  kube(): Promise<KubeConnection>;
  /** How long the server may stay mute. */
  patienceMs: number;
  signal: AbortSignal;
  redactor: Redactor;
}

/** What one connection, of any protocol, is given. It lasts until `signal` aborts. */
export interface Conversation extends XdsAccess {
  server: XdsServer;
  node: Node;
  holdings: Holdings;
  /** Takes it into `holdings`. While a promise that it returns is open, nothing more is read. */
  received(response: Response): Promise<void> | undefined;
  /** The server has no service for this type, and may have one for the others. */
  refused(type: XdsType, detail: string): void;
  ended(why: Gap, canRetry: boolean): void;
}

export interface Link {
  /** Brings the subscriptions in line with the holdings. */
  sync(): void;
}

export const headersFor = ({ token }: XdsServer): Record<string, string> =>
  token ? { authorization: `Bearer ${token}` } : {};

export function notAResponse({ peer }: XdsServer, bytes: number, error: unknown): Gap {
  return gap("undecodable", `${peerName(peer)} sent ${bytes} bytes that are no xDS response: ${messageOf(error)}`, {
    help: "Check that this is the xDS port, and that --protocol is one that it speaks.",
  });
}
