import type { PodPort } from "../query.js";

export type Plain = Record<string, unknown>;

/** Where the API server keeps objects of one kind. */
export interface Place {
  /** Empty for the core group. */
  group: string;
  version: string;
  plural: string;
  /** Empty for a cluster-scoped kind. */
  namespace: string;
}

export interface DryRunRequest {
  place: Place;
  name: string;
  /** Absent in a replay, which sends nothing. */
  object?: Plain;
  /** Strict is kubectl's. Ignore gets past unknown fields, to the layers behind them. */
  fieldValidation: "Strict" | "Ignore";
}

/** All of it can quote the object, so it is stored only through `keep`. */
export interface DryRunAnswer {
  /** The last request, which is the one that `code` answers. */
  verb: "get" | "create" | "patch";
  code: number;
  body: Plain;
  warnings: string[];
  live?: Plain;
}

export interface WebhookRequest {
  peer: PodPort;
  serverName: string;
  /** Without it, the probe leaves after the handshake. */
  post?: {
    path: string;
    body: Plain;
    /** The SHA-256 of the certificate that was verified. A pod that serves another is sent nothing. */
    fingerprint: string;
  };
}

export interface WebhookAnswer {
  /** PEM, the leaf first. */
  chain: string;
  body?: unknown;
}
