import type { Question } from "../question.js";
import { absentOr, count, isQuestion, oneOf, shape, text } from "../question-shape.js";

/** What a token says of itself. Nothing here is verified, and none of it is secret. */
export interface TokenClaims {
  account?: { namespace: string; name: string };
  /** Unix milliseconds. */
  expiresAt?: number;
  audience?: string;
  isJwt: boolean;
}

/** All that is kept of a --certify: never the private key or the token. */
export interface CertifyQuestion {
  name?: string;
  /** SubjectPublicKeyInfo, in base64. */
  publicKey: string;
  claims: TokenClaims;
  /** PEM, in place of the mesh's own. */
  anchors?: string;
}

export interface IdentityQuestion {
  /** Absent for every meshed workload in `namespace`. */
  about?: Question;
  namespace: string;
  /** The identity service's HOST:PORT. When present, Kubernetes is not asked anything. */
  address?: string;
  certify?: CertifyQuestion;
  watch?: boolean;
  maxPods: number;
  meshNamespace?: string;
  context?: string;
}

const claims = shape({
  account: absentOr(shape({ namespace: text, name: text })),
  expiresAt: absentOr(Number.isFinite),
  audience: absentOr(text),
  isJwt: oneOf(true, false),
});

const questionShape = shape({
  about: absentOr(isQuestion),
  namespace: text,
  address: absentOr(text),
  certify: absentOr(shape({ name: absentOr(text), publicKey: text, claims, anchors: absentOr(text) })),
  watch: oneOf(undefined, true),
  maxPods: count,
  meshNamespace: absentOr(text),
  context: absentOr(text),
});

export function isIdentityQuestion(value: unknown): value is IdentityQuestion {
  return questionShape(value);
}
