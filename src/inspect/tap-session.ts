import type { Unknown } from "../diagnosis/report.js";
import type { TapStep } from "../evidence/linkerd/tap-api.js";
import { type Exchange, ExchangeJoiner, MOST_WAIT_MS } from "../mesh/linkerd/tap-exchanges.js";
import { isInScope, type TapScope } from "../mesh/linkerd/tap-scope.js";
import { messageOf } from "../support/errors.js";
import { type Blame, blameOf, statusOf, undetermined } from "./tap-blame.js";
import {
  hasStatus,
  isProbe,
  type LinePeer,
  type RequestLine,
  requestLine,
  statusWord,
  type TapLine,
} from "./tap-lines.js";
import type { ServerAnswers } from "./tap-witness.js";

const MOST_GROUPS = 500;
const MOST_BREAKS = 10;
const LEAST_WAIT_MS = 1000;

export interface Failures {
  count: number;
  status: string;
  direction: Exchange["direction"];
  from: string;
  to: string;
  example: string;
  blame: Blame | ServerAnswers;
}

export interface TapTally {
  /** Without the kubelet's probes that passed, which say nothing of anyone's calls. */
  requests: number;
  succeeded: number;
  failed: number;
  shown: number;
  probes: number;
  /** Whether a proxy filled a batch, after which it taps nothing until that batch has ended. */
  sampled: boolean;
  failures: Map<string, Failures>;
  /** Failures that came after `failures` was full. */
  ungrouped: number;
  breaks: Unknown[];
}

const nameOf = ({ workload, pod }: LinePeer, ip: string): string => workload ?? (pod ? `pod/${pod}` : ip);

/** Turns a tap's steps into lines and a tally, in constant memory. It reads no clock, so a replay gives the same. */
export class TapSession {
  readonly tally: TapTally = {
    requests: 0,
    succeeded: 0,
    failed: 0,
    shown: 0,
    probes: 0,
    sampled: false,
    failures: new Map(),
    ungrouped: 0,
    breaks: [],
  };
  readonly #joiner = new ExchangeJoiner();
  #slowestMs = 0;

  constructor(
    private readonly scope: TapScope,
    private readonly openedAt: number,
  ) {}

  get reachedLimit(): boolean {
    return this.tally.shown >= (this.scope.question.limit ?? Number.POSITIVE_INFINITY);
  }

  step(step: TapStep): TapLine[] {
    const overdue = this.tick(step.atMs);
    if ("broke" in step)
      return [...overdue, ...this.close(step.atMs), ...this.#broke(step.atMs, step.broke, step.help)];
    try {
      return [...overdue, ...this.#report(this.#joiner.add(step.frame, step.atMs))];
    } catch (error) {
      return [...overdue, ...this.#broke(step.atMs, `a tap frame was not understood: ${messageOf(error)}`)];
    }
  }

  tick(nowMs: number): TapLine[] {
    return this.#report(this.#joiner.expire(nowMs));
  }

  close(nowMs: number): TapLine[] {
    return [...this.tick(nowMs), ...this.#report(this.#joiner.flush(nowMs))];
  }

  #time(atMs: number): string {
    return new Date(this.openedAt + atMs).toISOString();
  }

  #broke(atMs: number, why: string, help = "Check that this is a supported version of viz."): TapLine[] {
    const { breaks } = this.tally;
    if (breaks.length < MOST_BREAKS && !breaks.some((known) => known.why === why))
      breaks.push({ what: "tap-stream", why, help });
    // Without --watch the summary follows at once, and says the same.
    return this.scope.question.watch ? [{ type: "break", time: this.#time(atMs), why }] : [];
  }

  #report(exchanges: readonly Exchange[]): RequestLine[] {
    const { statuses, maxRps } = this.scope.question;
    return exchanges.flatMap((exchange) => {
      this.tally.sampled ||= exchange.index + 1 >= Math.floor(maxRps / this.scope.pods.length);
      const line = isInScope(this.scope, exchange) ? this.#count(exchange) : undefined;
      if (!line || this.reachedLimit || (statuses.length > 0 && !statuses.some((each) => hasStatus(line, each))))
        return [];
      this.tally.shown++;
      return [line];
    });
  }

  #count(exchange: Exchange): RequestLine | undefined {
    const { tally, scope } = this;
    const status = statusOf(exchange);
    // The end of a stream that was given up on earlier says something only if it failed.
    if (!exchange.request && !exchange.response && !(status && blameOf(exchange, status))) return undefined;
    this.#slowestMs = Math.max(this.#slowestMs, exchange.response?.latencyMs ?? 0);
    // Some requests are always under way when a tap closes. One is overdue only beside those that were answered.
    const isOverdue = (exchange.waitedMs ?? 0) >= Math.min(Math.max(LEAST_WAIT_MS, 2 * this.#slowestMs), MOST_WAIT_MS);
    const silence = undetermined("no answer was seen: the server hangs, or the caller stopped waiting");
    const blame = status ? blameOf(exchange, status) : isOverdue ? silence : undefined;
    const word = statusWord(exchange, status) ?? (isOverdue ? "timeout" : "pending");
    const line = requestLine(
      exchange,
      { time: this.#time(exchange.atMs), status: word, failed: !!blame },
      scope.install,
    );
    if (!blame && isProbe(exchange)) {
      tally.probes++;
      return scope.question.showProbes ? line : undefined;
    }
    tally.requests++;
    if (!blame) tally.succeeded += Number(status !== undefined);
    else if (blame !== "ask-server") this.#group(line, exchange, blame);
    else if (status) {
      const { namespace = "", pod = "" } = line.destination;
      const clientId = line.source.identity ?? "";
      this.#group(line, exchange, { namespace, pod, port: exchange.destination.port, clientId, status });
    }
    return line;
  }

  #group(line: RequestLine, { source, destination }: Exchange, blame: Failures["blame"]): void {
    const { status, direction, method = "?", authority = "", path = "" } = line;
    const from = nameOf(line.source, source.ip);
    const to = `${nameOf(line.destination, destination.ip)}:${destination.port}`;
    const key = JSON.stringify([status, direction, from, to, blame]);
    const { failures } = this.tally;
    const group = failures.get(key) ?? {
      count: 0,
      status,
      direction,
      from,
      to,
      example: `${method} ${authority}${path}`,
      blame,
    };
    group.count++;
    this.tally.failed++;
    if (failures.size < MOST_GROUPS) failures.set(key, group);
    else if (!failures.has(key)) this.tally.ungrouped++;
  }
}
