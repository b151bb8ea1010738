import type { Report, Verdict } from "../diagnosis/report.js";
import type { Evidence } from "../evidence/evidence.js";
import type { IdentityQuestion } from "../evidence/linkerd/identity-question.js";
import { fullName } from "../mesh/kube/refs.js";
import { UsageError } from "../support/errors.js";
import { concluded, type IdentityView, identityView, NOTHING } from "./identity-view.js";

export interface IdentityChange {
  time: string;
  type: "anchor" | "issuer" | "proxy" | "service" | "finding" | "unknown" | "verdict";
  change: "present" | "added" | "changed" | "removed";
  subject: string;
  detail: string;
  /** Of the whole view, after this change. */
  verdict: Verdict;
}

interface Fact extends Pick<IdentityChange, "type" | "subject" | "detail"> {
  /** What must differ for the fact to have changed, where its wording moves with the clock. */
  state: string | number;
}

/** The issuer's end is worked out from a countdown, so it wobbles. */
const WOBBLE_MS = 10_000;

function factsOf({ anchors, issuer, proxies, certification, findings, unknowns, verdict }: IdentityView): Fact[] {
  const fact = (type: Fact["type"], subject: string, detail: string, state: Fact["state"] = detail): Fact => ({
    type,
    subject,
    detail,
    state,
  });
  return [
    ...anchors.map(({ subject, fingerprint, expiresAt }) =>
      fact("anchor", `${subject} (${fingerprint.slice(0, 12)})`, `expires ${expiresAt}`),
    ),
    ...issuer.map(({ replica, ready, expiresAt }) =>
      expiresAt
        ? fact("issuer", replica, `expires ${expiresAt}`, Date.parse(expiresAt))
        : fact("issuer", replica, ready ? "expiry unknown" : "not ready"),
    ),
    ...proxies.map(({ namespace, pod, certificate, expiresAt, trusts }) => {
      const anchorsNote = trusts && trusts !== "all" ? `; trusts ${trusts} of the mesh's anchors` : "";
      return fact(
        "proxy",
        `${namespace}/${pod}`,
        `${expiresAt ? `certificate expires ${expiresAt}` : `certificate: ${certificate}`}${anchorsNote}`,
      );
    }),
    ...(certification
      ? [fact("service", certification.service, certification.refusal?.meaning ?? "up, and able to sign")]
      : []),
    ...findings.map(({ rule, severity, culprit, message }) =>
      fact("finding", `${rule} on ${fullName(culprit)}`, `${severity}: ${message}`, severity),
    ),
    ...unknowns.map(({ what, why }) => fact("unknown", what, why, "")),
    fact("verdict", "identity", verdict),
  ];
}

function differs({ state: was }: Fact, { state: is }: Fact): boolean {
  return typeof was === "number" && typeof is === "number" ? Math.abs(was - is) > WOBBLE_MS : was !== is;
}

/** Holds only the last sample's facts. */
export class IdentityTimeline {
  #facts: Map<string, Fact> | undefined;
  /** Of the last sample. */
  verdict: Verdict = "unknown";

  constructor(private readonly question: IdentityQuestion) {}

  /** A target that is missing at the start was mistyped. One that goes missing later is part of the story. */
  view(source: Report["source"], evidence: Evidence): IdentityView {
    try {
      return identityView(this.question, source, evidence);
    } catch (error) {
      if (!(error instanceof UsageError) || !this.#facts) throw error;
      return concluded(
        { ...NOTHING, unknowns: [{ what: "target", why: error.message, help: error.help ?? "" }] },
        source,
      );
    }
  }

  advance(view: IdentityView): IdentityChange[] {
    const earlier = this.#facts;
    const facts = new Map(factsOf(view).map((fact) => [`${fact.type} ${fact.subject}`, fact]));
    const line = ({ type, subject, detail }: Fact, change: IdentityChange["change"]): IdentityChange => ({
      time: view.source.capturedAt,
      type,
      change,
      subject,
      detail,
      verdict: view.verdict,
    });
    // What could not be read has not gone away. A row is known to be gone if others of its table were read.
    const tables = new Set<Fact["type"]>(
      [...facts.values()].map(({ type }) => type).filter((type) => type !== "finding"),
    );
    const isGone = ({ type }: Fact): boolean => view.unknowns.length === 0 || tables.has(type);
    const changes: IdentityChange[] = [];
    for (const [key, fact] of earlier ?? []) {
      if (facts.has(key)) continue;
      if (isGone(fact)) changes.push(line(fact, "removed"));
      else facts.set(key, fact);
    }
    for (const [key, fact] of facts) {
      const was = earlier?.get(key);
      if (!was) changes.push(line(fact, earlier ? "added" : "present"));
      else if (differs(was, fact)) changes.push(line(fact, "changed"));
    }
    this.#facts = facts;
    this.verdict = view.verdict;
    return changes;
  }
}
