import { examine } from "../../src/diagnosis/diagnose.js";
import { STRICT } from "../../src/diagnosis/leniency.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import { Pending } from "../../src/evidence/attempt.js";
import { Evidence } from "../../src/evidence/evidence.js";
import { gap, observed } from "../../src/evidence/observation.js";
import { sampleKey } from "../../src/evidence/query.js";
import type { Question } from "../../src/evidence/question.js";
import { Redactor } from "../../src/evidence/redactor.js";
import { kubeAnswer, streamAnswer } from "./world-answers.js";
import { call, deploy, NOW, type Step, service, World } from "./world-objects.js";

// A constructed cluster, for rule tests. It shows that the rules agree with our reading of Linkerd, and no more:
// what a real mesh does is in test/recordings.

export * from "./world-objects.js";

/** Unless a step says otherwise, a tenant of namespace shop asks why deploy/client cannot GET http://web/books. */
const BASE = [deploy("client"), deploy("web"), service("web"), call("http://web/books")];

export function worldOf(steps: readonly Step[], sample = 0): World {
  const world = new World(sample);
  for (const step of [...BASE, ...steps]) step(world);
  return world;
}

function answer(world: World, request) {
  if (request.probe === "kube") return kubeAnswer(world, request.paths[0]);
  if (request.probe === "grpc") return streamAnswer(world, request);
  if (request.path.startsWith("/config_dump")) return gap("unreachable", "this world has no Envoy");
  const lines = world.metrics.get(request.peer.pod) ?? new Map();
  if (request.path.startsWith("/stats"))
    return observed(["server.live: 1", ...[...lines].map((line) => line.join(": "))].join("\n"));
  return observed(["proxy_build_info 1", "go_goroutines 1", ...[...lines].map((line) => line.join(" "))].join("\n"));
}

/** Runs `read` as collection does: again and again, until `entries` has every answer that it asks for. */
export function inWorld<T>(
  steps: readonly Step[],
  read: (evidence: Evidence, question: Question) => T,
  entries = new Map(),
): T {
  const worlds = [worldOf(steps)];
  const redactor = new Redactor();
  const question = worlds[0].question;
  if (question.target.type === "call") question.target.headers = redactor.sent(question.target.headers);
  const evidence = new Evidence({ capturedAt: new Date(NOW).toISOString(), entries }, (query, sample) => {
    const key = sampleKey(query, sample);
    if (entries.has(key)) return;
    worlds[sample] ??= worldOf(steps, sample);
    const world = worlds[sample];
    const fault = world.faults.find(({ pattern }) => pattern.test(query.key));
    const raw = fault ? gap(fault.kind, "by the test", fault.more) : answer(world, query.request);
    const kept = raw.ok ? observed(JSON.parse(JSON.stringify(query.keep(raw.value, redactor)))) : raw;
    entries.set(key, { elapsedMs: sample * 1000, read: () => kept });
  });
  for (;;) {
    try {
      return read(evidence, question);
    } catch (thrown) {
      if (!(thrown instanceof Pending)) throw thrown;
    }
  }
}

export function examineWorld(...steps: Step[]) {
  const examination = inWorld(steps, (evidence, question) => examine(question, evidence));
  const source = { type: "live", capturedAt: new Date(NOW).toISOString(), context: "world" } as const;
  return { examination, report: toReport(examination, source, STRICT) };
}

export const diagnose = (...steps: Step[]) => examineWorld(...steps).report;
