import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { parseKubeDocuments } from "../../src/commands/validate/documents.js";
import { dice, generatedProfile, mutated, VALID_OBJECTS } from "../support/generated-objects.js";
import { manifestOf } from "../support/manifests.js";
import { dryRunner } from "./dry-run.js";
import { connect, shell } from "./lab.js";

// The offline verdict, held to the real API server and the meshes' real validators.

const NAMESPACE = "offline-verdict";
const SEED = Number(process.env.MESHDX_SEED ?? 1);
const COUNT = Number(process.env.MESHDX_COUNT ?? 1000);
let server: Awaited<ReturnType<typeof dryRunner>>;

const valid = (kind: string) => structuredClone(VALID_OBJECTS.find((each) => each.kind === kind));

/** A validator that is down admits everything, and would prove nothing. */
async function expectValidatorsUp() {
  for (const [kind, spec] of [
    ["ServiceProfile", { routes: [{ name: "a", condition: {} }] }],
    ["NetworkAuthentication", { networks: [] }],
    ["VirtualService", { hosts: ["web"] }],
  ])
    expect((await server.dryRun({ ...valid(kind), spec })).body.message).toMatch(/denied the request/);
}

beforeAll(async () => {
  await Promise.all([connect("linkerd"), connect("istio")]);
  await shell("make the namespace", "kubectl get namespace $1 || kubectl create namespace $1", NAMESPACE);
  server = await dryRunner(NAMESPACE);
  await expectValidatorsUp();
}, 120_000);
afterEach(expectValidatorsUp);
afterAll(async () => {
  server?.close();
  await shell("delete the namespace", "kubectl delete namespace $1", NAMESPACE);
}, 120_000);

async function compare(what: string, objects) {
  const results = await Promise.all(
    objects.map(async (object) => ({
      object,
      local: manifestOf(object, NAMESPACE),
      real: await server.dryRun(object),
    })),
  );
  const judged = results.filter(({ real }) => real.code !== 404);
  const shown = ({ object, local, real }) => JSON.stringify({ faults: local.faults, real: real.body.message, object });
  const refused = judged.filter(({ real }) => !real.isAdmitted);
  const wronglyRefused = judged.filter(({ local, real }) => real.isAdmitted && local.faults.length > 0).map(shown);
  const missed = refused.filter(({ local }) => local.faults.length === 0).map(shown);
  console.log(
    `${what}, seed ${SEED}: the cluster refused ${refused.length} of ${judged.length}. Offline, ${missed.length} of those passed, and ${wronglyRefused.length} others were refused.`,
  );
  if (process.env.MESHDX_VERBOSE) console.log([...wronglyRefused, ...missed].join("\n"));
  return { results: judged, refused: refused.length, wronglyRefused, missed };
}

test("the project's valid objects are admitted, and stored as meshdx says that they would be", async () => {
  const { results, refused, wronglyRefused } = await compare("Valid objects", VALID_OBJECTS);
  expect({ judged: results.length, refused, wronglyRefused }).toEqual({
    judged: VALID_OBJECTS.length,
    refused: 0,
    wronglyRefused: [],
  });
  // Digests differ from one run to the next, and only the server gives out addresses.
  const comparable = ({ object }) =>
    JSON.parse(
      JSON.stringify({ ...object.spec, clusterIP: undefined, clusterIPs: undefined }).replace(/redacted-\w+/g, ""),
    );
  for (const { local, real } of results) {
    const stored = manifestOf(real.body);
    expect(stored.faults).toEqual([]);
    expect(comparable(local)).toEqual(comparable(stored));
    if (
      /\./.test(local.apiVersion) &&
      !JSON.stringify(local.object).includes("redacted-") &&
      local.kind !== "Telemetry"
    )
      expect(local.object.spec).toEqual(real.body.spec);
  }
});

test("on generated ServiceProfiles, the offline verdict is the cluster's", async () => {
  const roll = dice(SEED);
  const profiles = Array.from({ length: COUNT }, () => generatedProfile(roll));
  const { refused, wronglyRefused, missed } = await compare("ServiceProfiles", profiles);
  expect({ wronglyRefused, missed }).toEqual({ wronglyRefused: [], missed: [] });
  expect(Math.min(refused, COUNT - refused)).toBeGreaterThan(COUNT / 4);
});

test("of mutated objects of every kind, none that the cluster admits is refused", async () => {
  const roll = dice(SEED);
  const seeds = VALID_OBJECTS.filter(({ apiVersion }) => apiVersion.includes("."));
  const objects = Array.from({ length: COUNT * 3 }, (_, index) => mutated(seeds[index % seeds.length], roll));
  const { refused, wronglyRefused, missed } = await compare("Mutations", objects);
  expect(wronglyRefused).toEqual([]);
  expect(missed.length).toBeLessThan(refused / 10);
});

function meshObjectsIn(file: string) {
  try {
    const values = parseKubeDocuments(readFileSync(file, "utf8"), file).map(({ value }) => value);
    return values.filter(
      (each) => /(linkerd|istio)\.io\/|^gateway\./.test(each.apiVersion) && each.kind && each.metadata,
    );
  } catch {
    // Such a tree holds templates too.
    return [];
  }
}

test.runIf(process.env.MESHDX_CORPUS)(
  "of other people's manifests, none that the cluster admits is refused",
  async () => {
    const folders = process.env.MESHDX_CORPUS?.split(":") ?? [];
    const files = folders.flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name)),
    );
    const texts = files
      .filter((file) => /\.ya?ml$/.test(file))
      .flatMap(meshObjectsIn)
      .map((object) =>
        JSON.stringify({
          ...object,
          metadata: { ...object.metadata, namespace: NAMESPACE, resourceVersion: undefined },
        }),
      );
    const objects = [...new Set(texts)]
      .map((text) => JSON.parse(text))
      .filter((object) => manifestOf(object).isChecked);
    const roll = dice(SEED);
    expect((await compare("Corpus", objects)).wronglyRefused).toEqual([]);
    expect(
      (
        await compare(
          "Mutated corpus",
          objects.map((object) => mutated(object, roll)),
        )
      ).wronglyRefused,
    ).toEqual([]);
  },
);
