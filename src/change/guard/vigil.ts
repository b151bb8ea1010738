import type { Examination, Run } from "../../diagnosis/examination.js";
import { isIgnored, type Leniency } from "../../diagnosis/leniency.js";
import type { Finding, Signal } from "../../diagnosis/report.js";
import { toReport } from "../../diagnosis/verdict.js";
import type { Baseline, Memory } from "../../evidence/gate.js";
import { ENVOY_GROUP } from "../../mesh/envoy/config.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { callsDenied, endpointsUnhealthy, nackRatio, notConverged } from "../../rules/change/index.js";
import type { Draft } from "../../rules/rule.js";
import { uniqueBy } from "../../support/collections.js";
import { listOf, percent, plural } from "../../support/text.js";
import { ratioOf } from "../backends.js";
import { lagRun } from "../convergence/convergence.js";
import { baselineOf, errorKey, errorLabel, errorsIn, newAmong, rootsOf, runsBehind } from "../harm.js";
import type { State } from "../state.js";
import type { Version } from "../version.js";
import { growthOf, nacksIn, type Tally } from "./counters.js";
import { denialDraft, deniedShare, isPast, streaksAfter } from "./denials.js";

export interface Thresholds {
  maxNackRatio: number;
  maxDrift: number;
  maxDenied: number;
  minHealthy: number;
  maxNewErrors: number;
  /** Milliseconds. */
  tolerance: number;
}

export interface Sample extends State {
  /** Unix milliseconds. */
  at: number;
  updates: Tally[];
  admissions: Tally[];
}

/** What a guard makes of its samples so far. */
export interface Outlook {
  signals: Signal[];
  /** Holds only what is in breach, and what could not be seen. */
  examination: Examination;
  /** The samples have shown nothing for longer than is tolerated, at some time. */
  wasBlind: boolean;
  isBlind: boolean;
}

const NACK_WINDOW_MS = 60_000;

type Backends = Version["backends"];
type Reading = Omit<Signal, "state"> & { isOver: boolean; runs: Run[] };

const shareOf = ({ health, isRouted }: Backends[number]): number | undefined =>
  health && (isRouted || health.wanted > 0) ? ratioOf(health) : undefined;

function backendDraft({ name, service, health }: Backends[number]): Draft {
  const { healthy = 0, wanted = 0 } = health ?? {};
  const culprit: ObjectRef = service
    ? { kind: "Service", namespace: service.namespace, name: service.name }
    : { kind: "Cluster", group: ENVOY_GROUP, name };
  return {
    culprit,
    effect: "fails",
    message:
      wanted === 0
        ? `Calls are routed to ${name}, which has no endpoint.`
        : `Only ${healthy} of the ${wanted} endpoints that ${name} should have are healthy.`,
    evidence: [],
    help: "Look at its pods, or send the calls elsewhere.",
    kubectl: ["get", "pods"],
  };
}

/** It keeps what one sample needs of those before it. Time comes only from the samples. */
export class Vigil {
  lacking: Memory["lacking"] = {};
  #updates: Tally[] = [];
  #growths: (Tally & { at: number })[] = [];
  #admissions: Tally[] = [];
  #streaks: Tally[] = [];
  readonly #overSince = new Map<string, number>();
  #wasBlind = false;

  constructor(
    private readonly limits: Thresholds,
    private readonly leniency: Leniency,
    /** What is absent is taken from the first sample that shows it. */
    private before: { baseline?: Baseline; backends?: Backends },
  ) {}

  /** Whether it has been so, in two samples or more, for longer than is tolerated. */
  #lasts(name: string, isSo: boolean, at: number): boolean {
    const since = this.#overSince.get(name) ?? at;
    if (isSo) this.#overSince.set(name, since);
    else this.#overSince.delete(name);
    return isSo && at > since && at - since >= this.limits.tolerance;
  }

  #counts = (rule: string, culprit: ObjectRef): boolean => !isIgnored({ rule, culprit }, this.leniency);

  #nacks({ at, updates }: Sample): Reading {
    const grown = growthOf(updates, this.#updates).map((each) => ({ ...each, at }));
    const window = Math.max(NACK_WINDOW_MS, 2 * this.limits.tolerance);
    this.#growths = [
      ...this.#growths.filter((each) => at - each.at < window),
      ...grown.filter(({ owner }) => this.#counts(nackRatio.id, owner)),
    ];
    this.#updates = uniqueBy([...updates, ...this.#updates], ({ key }) => key);
    const { rejected, pushes, owners } = nacksIn(this.#growths);
    const [culprit, ...alternatives] = owners;
    const message = `The proxies have rejected ${rejected} of their last ${plural(pushes, "update")}.`;
    const drafts: Draft[] = culprit
      ? [
          {
            culprit,
            alternatives,
            effect: "rejected",
            message,
            evidence: [],
            help: "meshdx xds status has the text of each rejection.",
            kubectl: ["get", "pods"],
          },
        ]
      : [];
    return {
      name: "nacks",
      value: updates.length === 0 ? "none to count" : `${rejected} of ${plural(pushes, "update")}`,
      limit: `at most ${percent(this.limits.maxNackRatio)}`,
      isOver: rejected > this.limits.maxNackRatio * pushes,
      runs: [{ rule: nackRatio, outcome: { scope: "nacks/", drafts } }],
    };
  }

  #drift({ progress }: Sample): Reading {
    this.lacking = progress.lacking;
    const lags = progress.lags.filter(({ culprit }) => this.#counts(notConverged.id, culprit));
    const { maxDrift } = this.limits;
    return {
      name: "drift",
      value: `${lags.length} out of step`,
      limit: `at most ${maxDrift}`,
      isOver: lags.length > maxDrift,
      runs: [lagRun(lags)],
    };
  }

  #endpoints({ backends }: Sample): Reading {
    const { minHealthy } = this.limits;
    if (backends.length > 0) this.before.backends ??= backends;
    const wasAsBad = (backend: Backends[number]): boolean =>
      this.before.backends?.some(
        (old) =>
          old.name === backend.name &&
          old.entrance === backend.entrance &&
          (shareOf(old) ?? 1) <= (shareOf(backend) ?? 1),
      ) === true;
    const ranked = backends
      .filter((each) => shareOf(each) !== undefined)
      .sort((a, b) => (shareOf(a) ?? 1) - (shareOf(b) ?? 1));
    const weak = ranked.filter((each) => (shareOf(each) ?? 1) < minHealthy && !wasAsBad(each));
    const drafts = uniqueBy(weak, ({ name }) => name)
      .map(backendDraft)
      .filter(({ culprit }) => this.#counts(endpointsUnhealthy.id, culprit));
    const worst = weak[0] ?? ranked[0];
    const share = worst && shareOf(worst);
    return {
      name: "endpoints",
      value:
        share === undefined
          ? "none to count"
          : share === 1
            ? "100% healthy"
            : `${percent(share)} healthy, on ${worst?.name}`,
      limit: `at least ${percent(minHealthy)}`,
      isOver: drafts.length > 0,
      runs: [{ rule: endpointsUnhealthy, outcome: { scope: "endpoints/", drafts } }],
    };
  }

  #denials({ admissions }: Sample): Reading {
    const { maxDenied } = this.limits;
    const grown = growthOf(admissions, this.#admissions).filter(({ owner }) => this.#counts(callsDenied.id, owner));
    this.#admissions = uniqueBy([...admissions, ...this.#admissions], ({ key }) => key);
    this.#streaks = streaksAfter(this.#streaks, grown).sort((a, b) => deniedShare(b) - deniedShare(a));
    const past = this.#streaks.filter((streak) => isPast(streak, maxDenied));
    const worst = past[0] ?? this.#streaks[0];
    return {
      name: "denials",
      value: worst
        ? `${worst.rejected} of ${plural(worst.accepted + worst.rejected, "call")}, on ${worst.owner.name}`
        : admissions.length === 0
          ? "none to count"
          : "none",
      limit: `at most ${percent(maxDenied)}`,
      isOver: past.length > 0,
      runs: [{ rule: callsDenied, outcome: { scope: "denials/", drafts: past.map(denialDraft) } }],
    };
  }

  #errors({ examination }: Sample, roots: readonly Finding[]): Reading & { fresh: Finding[] } {
    if (!examination.blocked) this.before.baseline ??= baselineOf("the first sample", errorsIn(roots), []);
    const fresh = this.before.baseline ? newAmong(roots, this.before.baseline) : [];
    const count = uniqueBy(fresh, errorKey).length;
    const { maxNewErrors } = this.limits;
    return {
      name: "errors",
      value: `${count} new`,
      limit: `at most ${maxNewErrors}`,
      isOver: count > maxNewErrors,
      runs: [],
      fresh,
    };
  }

  add(sample: Sample): Outlook {
    const { at, examination, progress } = sample;
    const roots = rootsOf(examination).filter((root) => !isIgnored(root, this.leniency));
    const errors = this.#errors(sample, roots);
    const limits = [...(examination.limits ?? []), ...progress.obstacles];
    const source = { type: "live", capturedAt: "", context: "" } as const;
    const isBlind = toReport({ ...examination, limits }, source, this.leniency).unknowns.some(
      ({ what }) => !this.before.baseline?.unknowns.includes(what),
    );
    this.#wasBlind ||= this.#lasts("blind", isBlind, at);

    const measured = [this.#nacks(sample), this.#drift(sample), this.#endpoints(sample), this.#denials(sample), errors];
    const readings = measured.map((reading) => {
      // What could not be seen has not been seen to recover.
      const isHidden = isBlind && !reading.isOver;
      const state: Signal["state"] = isHidden
        ? "unknown"
        : this.#lasts(reading.name, reading.isOver, at)
          ? "breach"
          : reading.isOver
            ? "over"
            : "ok";
      return { ...reading, state };
    });
    const breached = readings.filter(({ state }) => state === "breach");
    // A rule names the object to edit, so its findings are the cause of any breach. A rejection is one even if it is old.
    const isRejecting = breached.some(({ name }) => name === "nacks" || name === "drift");
    const causes =
      breached.length > 0 ? [...errors.fresh, ...roots.filter(({ axis }) => isRejecting && axis === "nack")] : [];
    const old = errorsIn(roots.filter((root) => !errors.fresh.includes(root) && !causes.includes(root)));
    const isTold = causes.length > 0;
    const warnings = roots.filter(({ severity }) => severity === "warning");
    return {
      signals: readings.map(({ name, value, limit, state }) => ({ name, value, limit, state })),
      examination: {
        ...examination,
        limits,
        runs: [
          ...runsBehind([...causes, ...warnings], examination.runs),
          ...(isTold ? [] : breached.flatMap(({ runs }) => runs)),
        ],
        notes: [
          ...examination.notes,
          ...progress.notes,
          ...(old.length > 0
            ? [`Not counted, since ${this.before.baseline?.name} has them too: ${listOf(old.map(errorLabel))}.`]
            : []),
        ],
      },
      wasBlind: this.#wasBlind,
      isBlind,
    };
  }
}
