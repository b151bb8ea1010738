import { setTimeout as sleep } from "node:timers/promises";
import { examineRound, NO_MEMORY, type Round } from "../../change/gate/round.js";
import type { Version } from "../../change/version.js";
import type { Examination } from "../../diagnosis/examination.js";
import { toReport } from "../../diagnosis/verdict.js";
import { MissingEvidence } from "../../evidence/attempt.js";
import type { Resource } from "../../evidence/envoy/resources.js";
import type { Gate } from "../../evidence/gate.js";
import type { Change } from "../../evidence/manifest.js";
import type { Recording } from "../../evidence/recording.js";
import { eachScopeOf, scopeOf, storedWatch, type Watch } from "../../evidence/watch.js";
import { proposalOf } from "../../mesh/change/proposal.js";
import { fullName, refOf } from "../../mesh/kube/refs.js";
import { servicesNamedBy } from "../../mesh/linkerd/consumed.js";
import { unique } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { type ExitCode, UsageError } from "../../support/errors.js";
import { printable } from "../../support/text.js";
import { type Cluster, withCluster } from "../cluster.js";
import { openStore, versionsFor } from "../history/store.js";
import type { Host } from "../host.js";
import { parseLabelSelector } from "../label-selector.js";
import { leniencyOf, printReport, type ReportFlags } from "../reporting.js";
import { readManifests } from "../validate/manifests.js";
import { readBaseline } from "./baseline.js";
import { readExpectations } from "./expectation-file.js";
import { type WatchFlags, watchOf } from "./watch.js";

export interface GateFlags extends WatchFlags, ReportFlags {
  filename?: string[];
  absent?: boolean;
  baseline?: string;
  expect?: string;
  canary?: string;
  waitForDrain?: boolean;
  record?: boolean;
  store?: string;
}

/** Rounds follow each other closely at first, since most changes arrive within a second. */
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [50, 2000];
const MOST_FAILED_LOOKS = 3;
const STALE_LOOK_MS = 4000;

async function resourcesIn(paths: readonly string[], cluster: Cluster): Promise<Resource[]> {
  const [{ readDocuments }, { gather }] = await Promise.all([
    import("../xds/documents.js"),
    import("../xds/lint-sets.js"),
  ]);
  const documents = (await Promise.all(paths.map(readDocuments))).flat();
  const resources = gather(documents, false, cluster.redactor).sets.flatMap((set) =>
    set.resources.filter(({ isStatic, type }) => !isStatic && type !== "sds"),
  );
  if (resources.length === 0)
    throw new UsageError(
      "The files hold no listener, route table, cluster or endpoints that a server would send.",
      "Pass the resources that were changed.",
    );
  return resources;
}

/** The files' namespaces join the scope, and a selector does not hide their objects. */
function around({ sweeps: [asked], envoys }: Watch, change: Change, isNamespaceTyped: boolean): Watch {
  const { objects } = proposalOf(change);
  if (!asked || !change.manifests.some(({ isChecked }) => isChecked))
    throw new UsageError(
      "The files hold no mesh object, Service or workload.",
      "Check that these are the files that were applied.",
    );
  const named = objects.flatMap((object) => [
    refOf(object),
    ...servicesNamedBy(object).map((each) => ({ kind: "Service", ...each })),
  ]);
  const own = named.flatMap(({ namespace }) => namespace || []);
  const namespaces = asked.everywhere
    ? [asked.namespace]
    : unique([...(isNamespaceTyped || own.length === 0 ? [asked.namespace] : []), ...own]);
  return { envoys, sweeps: namespaces.map((namespace) => ({ ...asked, namespace, named: named.map(fullName) })) };
}

async function gateOf(flags: GateFlags, cluster: Cluster, host: Host): Promise<Gate> {
  const { filename, absent = false, expect, canary, maxPods, mesh, meshNamespace, context } = flags;
  if (absent && !filename)
    throw new UsageError("--absent needs the files whose objects should be gone.", "Add -f FILE.");
  const watch = await watchOf(flags, cluster, host);
  const { redactor } = cluster;
  const namespace = watch.sweeps[0]?.namespace;
  // The calls come first: a match on a credential is run against them while the files are redacted.
  const expectations = expect === undefined ? [] : await readExpectations(expect, { namespace, redactor });
  const manifests = filename && namespace ? await readManifests(filename, namespace, redactor) : undefined;
  const change = manifests && { manifests, offline: false, complete: false, maxPods, mesh, meshNamespace, context };
  const selector = canary === undefined ? undefined : parseLabelSelector(canary);
  if (canary !== undefined && !selector)
    throw new UsageError("--canary is empty.", "Give it labels, such as version=v2.");
  const scope = change ? around(watch, change, flags.namespace !== undefined) : watch;
  async function versions(): Promise<Version[]> {
    const store = openStore(flags.store, cluster, host);
    const lines = eachScopeOf(scope).map((each) => versionsFor(store, each, namespace ? cluster.context.name : ""));
    return (await Promise.all(lines)).flat();
  }
  return {
    watch: scope,
    change,
    resources: filename && !namespace ? await resourcesIn(filename, cluster) : undefined,
    absent,
    canary: selector,
    waitsForDrain: flags.waitForDrain === true,
    expectations,
    baseline: flags.baseline === undefined ? undefined : (await readBaseline(flags.baseline, versions)).baseline,
    memory: NO_MEMORY,
  };
}

function hasPassingGap({ runs, limits = [], blocked }: Examination): boolean {
  const obstacles = [
    blocked,
    ...limits,
    ...runs.map(({ outcome }) => ("obstacle" in outcome ? outcome.obstacle : undefined)),
  ];
  return obstacles.some(
    (each) => each instanceof MissingEvidence && (each.gap.gap === "timeout" || each.gap.gap === "unreachable"),
  );
}

/** `isOld`: a later round was begun, and cut short. */
type Taken = { recording: Recording<Gate>; result: Round; isOld?: true };

/** Looks again and again, until there is an answer or the time is up. */
async function lastRound(first: Gate, timeoutMs: number, cluster: Cluster): Promise<Taken> {
  const since = Date.now();
  let [gate, failedLooks] = [first, 0];
  let behind: Taken | undefined;
  for (;;) {
    const asked = gate;
    const taken = await cluster.record(
      "gate",
      { ...asked, watch: storedWatch(asked.watch) },
      (evidence) => examineRound(asked, evidence),
      since,
    );
    const { awaited, examination, memory } = taken.result;
    const waited = Date.now() - since;
    const pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, waited / 60));
    const isLate = waited + pauseMs + 200 >= timeoutMs;
    const hasFailed = hasPassingGap(examination);
    // A round that the deadline cut short says less than the one before it.
    if (isLate) return hasFailed && behind ? { ...behind, isOld: true } : taken;
    failedLooks = hasFailed && !awaited ? failedLooks + 1 : 0;
    if (!awaited && (!hasFailed || failedLooks === MOST_FAILED_LOOKS || taken.result.isBehind)) return taken;
    behind = awaited ? taken : undefined;
    cluster.stage = printable(
      awaited
        ? `Waiting, ${formatDuration(Math.round(waited / 1000) * 1000)}: ${awaited}`.slice(0, 70)
        : "Looking again",
    );
    gate = { ...gate, memory };
    await sleep(pauseMs);
  }
}

export async function gate(flags: GateFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  return withCluster(flags, host, async (cluster) => {
    const asked = await gateOf(flags, cluster, host);
    const store = flags.record ? openStore(flags.store, cluster, host) : undefined;
    await store?.check();
    const { recording, result, isOld } = await lastRound(asked, flags.timeout, cluster);
    const { examination } = result;
    const source = { type: "live" as const, capturedAt: recording.capturedAt, context: recording.context };
    try {
      const exitCode = await printReport(examination, source, leniency, flags, host);
      const ageMs = Date.now() - Date.parse(recording.capturedAt);
      if (isOld && ageMs > STALE_LOOK_MS)
        host.err(
          `The deadline cut the last look short, so this is the one begun ${formatDuration(Math.round(ageMs / 1000) * 1000)} ago. Run gate again before you restart anything.\n`,
        );
      if (!store) return exitCode;
      const { recordVersion } = await import("./record.js");
      const judged = toReport(examination, source, leniency);
      for (const watch of eachScopeOf(asked.watch)) {
        const { id } = await recordVersion(watch, { by: "gate", leniency, judged }, store, cluster);
        host.err(`${printable(`Recorded ${scopeOf(watch)} as version ${id}.`)}\n`);
      }
      return exitCode;
    } finally {
      cluster.save(recording);
    }
  });
}
