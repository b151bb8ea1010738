import { type CertifyResponse, Identity } from "../../../schema/generated/identity_pb.js";
import type { Peer, Query, StreamCapture } from "../query.js";
import type { Entry, Recording } from "../recording.js";
import { grpcQuery, type Stream } from "./apis.js";
import { RequestKey } from "./identity-csr.js";
import type { Token } from "./identity-token.js";

/** Held by a live run only. A replay finds the answer by its key, and sends nothing. */
export interface Credentials {
  key: RequestKey;
  token: Token;
}

export function certifyQuery(peer: Peer, identity: string, credentials?: Credentials): Query<Stream<CertifyResponse>> {
  const request = credentials && {
    identity,
    token: credentials.token.bytes,
    certificateSigningRequest: credentials.key.signingRequest(identity),
  };
  const query = grpcQuery("identity", peer, Identity.method.certify, request ?? {}, identity);
  if (!credentials) return query;
  const { token } = credentials;
  return {
    ...query,
    keep(answer, redactor): StreamCapture {
      const { frames, end } = query.keep(answer, redactor) as StreamCapture;
      const texts = frames.map((frame) => Buffer.from(frame, "base64").toString("latin1"));
      if (texts.some((text) => token.scrub(text) !== text)) throw new Error("it repeats the token");
      return { frames, end: end && { ...end, message: token.scrub(end.message) } };
    },
  };
}

/** A gap's wording does not pass through `keep`, and can quote the server too. */
export function withoutToken<Q>(recording: Recording<Q>, token: Token): Recording<Q> {
  const scrubbed = [...recording.entries].map(([key, entry]): [string, Entry] => {
    const kept = entry.read();
    return [key, kept.ok ? entry : { ...entry, read: () => ({ ...kept, detail: token.scrub(kept.detail) }) }];
  });
  return { ...recording, entries: new Map(scrubbed) };
}

/**
 * A request that cannot be granted: its CSR names someone else, and it has no real token. The service checks its own
 * issuer before the CSR and the token, so which refusal comes back shows whether it could sign.
 */
export function issuerCheck(peer: Peer): Query<Stream<CertifyResponse>> {
  const request = {
    identity: "meshdx-check.invalid",
    token: Buffer.from("none"),
    certificateSigningRequest: new RequestKey().signingRequest("mismatch.invalid"),
  };
  return grpcQuery("identity", peer, Identity.method.certify, request, "issuer-check");
}
