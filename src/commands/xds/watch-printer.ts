import type { Leniency } from "../../diagnosis/leniency.js";
import type { Report } from "../../diagnosis/report.js";
import type { Replacement } from "../../evidence/envoy/subscription.js";
import type { Gap } from "../../evidence/observation.js";
import { asAsked, reportOn, withStatics } from "../../inspect/xds/get-examination.js";
import type { GetQuestion } from "../../inspect/xds/get-question.js";
import { changesIn, newsBetween, OrderWatch, type WatchNews } from "../../inspect/xds/watch-timeline.js";
import type { Holdings } from "../../probes/xds/holdings.js";
import type { Response } from "../../probes/xds/responses.js";
import { toJson, toYaml } from "../../render/data.js";
import { watchText } from "../../render/xds/watch-text.js";
import { formatDuration } from "../../support/duration.js";
import { EXIT, type ExitCode } from "../../support/errors.js";
import type { Host } from "../host.js";
import type { ReportFormat } from "../reporting.js";

/** The pushes of one change come in a burst, and are judged together. */
const SETTLE_MS = 250;

export interface WatchSetting {
  question: GetQuestion;
  holdings: Holdings;
  leniency: Leniency;
  patienceMs: number;
  output: ReportFormat;
  host: Host;
}

/** Turns what a subscription meets into a timeline. It keeps the last report, and no history. */
export class WatchPrinter {
  subject = "";
  context = "";
  /** Set from the loss of a connection until the next one has shown that it works. */
  outage: Gap | undefined;
  readonly #order = new OrderWatch();
  #report: Report | undefined;
  #timer: NodeJS.Timeout | undefined;
  #lintMs = 0;
  #awaitedSince: number | undefined;

  constructor(private readonly setting: WatchSetting) {}

  connected(): void {
    const settle = (): void => {
      this.#resumed();
      this.#judgeLater();
    };
    clearTimeout(this.#timer);
    this.#timer = undefined;
    // A server that refuses the stream does so only after the connection is made.
    if (this.outage)
      this.#timer = setTimeout(() => {
        this.#timer = undefined;
        settle();
      }, SETTLE_MS);
    else {
      void this.#print([{ event: "connected", to: this.subject }]);
      settle();
    }
  }

  lost(why: Gap): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (why.detail !== this.outage?.detail) void this.#print([{ event: "lost", why: why.detail }]);
    this.outage = why;
  }

  changed(replacements: Replacement[], response?: Response): Promise<void> | undefined {
    const { holdings, question } = this.setting;
    this.#resumed();
    this.#judgeLater();
    if (response && question.names.length > 0 && response.type !== question.type) return undefined;
    const changes = changesIn(replacements);
    const news: WatchNews[] = [];
    if (response && !response.isHeartbeat) {
      const { type, version, bytes, entries } = response;
      news.push({ event: "push", type, version, bytes, resources: entries.length, changes });
    } else if (changes.length > 0) news.push({ event: "expired", changes });
    const pushed = response?.type ?? changes[0]?.type;
    const clusters = holdings.shelf("cds");
    const hasAllClusters = clusters?.isWildcard && clusters.version !== undefined;
    // Before the first load is whole, Envoy's listeners are still warming, and take no traffic.
    const isLoading =
      !this.#order.hasStarted &&
      holdings.shelves.some((shelf) => shelf.type !== "eds" && shelf.version === undefined && shelf.awaited.length > 0);
    if (!pushed || pushed === "eds" || !hasAllClusters || isLoading) return this.#print(news);
    const resources = [...(question.statics?.resources ?? []), ...holdings.resources];
    return this.#print([...news, ...this.#order.review(resources, pushed, Date.now())]);
  }

  /** Prints how things stand, which is what the exit code is for. */
  async finish(): Promise<ExitCode> {
    clearTimeout(this.#timer);
    const report = this.#judge(true);
    const open = this.#order.open(Date.now());
    const notes = open.map(
      ([name, ms]) => `Calls to cluster ${name} have failed since a push ${formatDuration(ms)} ago.`,
    );
    await this.#print([{ event: "summary", ...report, notes: [...report.notes, ...notes] }]);
    return EXIT[report.verdict];
  }

  #resumed(): void {
    if (this.outage) void this.#print([{ event: "connected", to: this.subject }]);
    this.outage = undefined;
  }

  #judgeLater(): void {
    const isWaiting = this.setting.holdings.awaited.length > 0;
    this.#awaitedSince = isWaiting ? (this.#awaitedSince ?? Date.now()) : undefined;
    const judge = (): void => {
      this.#timer = undefined;
      const startedAt = Date.now();
      // What was only just asked for has not had its time to come.
      if (startedAt - (this.#awaitedSince ?? 0) < this.setting.patienceMs) {
        this.#judgeLater();
        return;
      }
      const report = this.#judge(false);
      void this.#print(newsBetween(this.#report, report));
      [this.#report, this.#lintMs] = [report, Date.now() - startedAt];
    };
    // A large config is linted less often, so that this takes at most a fifth of the time.
    this.#timer ??= setTimeout(judge, Math.max(SETTLE_MS, 4 * this.#lintMs));
  }

  #judge(isLast: boolean): Report {
    const { holdings, question, leniency } = this.setting;
    const source = { type: "live" as const, capturedAt: new Date().toISOString(), context: this.context };
    return reportOn(
      withStatics(asAsked(holdings.served, question), question),
      question,
      this.subject,
      source,
      leniency,
      isLast ? this.outage : undefined,
    );
  }

  #print(news: readonly WatchNews[]): Promise<void> | undefined {
    const { output, host } = this.setting;
    const time = new Date().toISOString();
    const texts = news.map((each) => {
      const event = { time, ...each };
      if (output === "text") return watchText(event, host.terminal);
      return output === "json" ? toJson(event, 0) : `---\n${toYaml(event)}`;
    });
    return texts.length > 0 ? host.out(texts.join("")) : undefined;
  }
}
