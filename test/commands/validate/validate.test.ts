import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { VALID_TEXT } from "../../support/generated-objects.js";
import { expectFailure, reportOf, scratchFolder } from "../../support/local-cluster-run.js";

const BAD_PROFILE = `apiVersion: linkerd.io/v1alpha2
kind: ServiceProfile
metadata:
  name: web.default.svc.cluster.local
spec:
  routes:
  - name: books
    condition: {method: GET}
    timeout: 5 seconds
`;
const SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: s3cr3t}\n";
const deployment = (annotations: string) =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    metadata:\n      annotations: {${annotations}}\n`;

/** Runs meshdx in a folder that holds `files`, where the kubeconfig is one that cannot be read. */
function project(files: Record<string, string>) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries({ ...files, ".kubeconfig": "[" })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const meshdx = (words: string, input = "") => {
    const args = [resolve("bin/meshdx.js"), ...words.split(" ")];
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd,
      input,
      encoding: "utf8",
      env: { KUBECONFIG: ".kubeconfig" },
    });
    return { exitCode: status, stdout, stderr };
  };
  return { meshdx, path: (name: string) => join(cwd, name) };
}

test("valid objects of every kind raise nothing on the write axis", () => {
  const report = reportOf(project({}).meshdx("validate --offline -n shop -f - -o json", `\uFEFF${VALID_TEXT}`));
  expect(report.axes.write.status).toBe("ok");
  expect(report.findings.filter(({ rule }) => /^kube\/|annotation/.test(rule))).toEqual([]);
});

test("a fault is pointed at in its file, and a replay says the same with no file and no secret", () => {
  const { meshdx, path } = project({
    "k8s/b/profile.yml": `${SECRET}---\n${BAD_PROFILE}`,
    "k8s/.git/a.yaml": "[",
    "k8s/notes.txt": "[",
  });
  const outcome = meshdx("validate --offline -f k8s k8s/b/profile.yml -o json --save saved.json");
  const { findings, notes, source } = reportOf(outcome);
  expect([outcome.exitCode, source.type]).toEqual([1, "files"]);
  expect(findings[0]).toMatchObject({
    axis: "write",
    culprit: { namespace: "default", file: "k8s/b/profile.yml", line: 14 },
  });
  expect(findings[0].help).toContain("5s");
  expect(findings[0].command).toBeUndefined();
  expect(notes).toEqual(
    expect.arrayContaining(["Checked 1 object: 1 ServiceProfile.", "Skipped 1 of other kinds: 1 Secret."]),
  );

  writeFileSync(path("k8s/b/profile.yml"), "");
  expect(meshdx("replay saved.json -o json")).toEqual({
    ...outcome,
    stdout: outcome.stdout.replace('"type": "files"', '"type": "recording"'),
  });
  const saved = readFileSync(path("saved.json"), "utf8");
  expect(saved).not.toContain("s3cr3t");
  for (const damage of [({ manifests }) => manifests.shift(), ({ manifests }) => delete manifests[1].faults]) {
    const recording = JSON.parse(saved);
    damage(recording.question);
    writeFileSync(path("damaged.json"), JSON.stringify(recording));
    expectFailure(meshdx("replay damaged.json"), 2, /its question is damaged/, /--save/);
  }
});

test("a folder is read in order, and an object that is given twice is said to be", () => {
  const { meshdx } = project({
    "d/b.json": JSON.stringify({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" } }),
    "d/a.yaml": deployment(""),
  });
  expect(reportOf(meshdx("validate --offline d -o json")).notes).toContain(
    "Deployment default/web is given twice: d/b.json:1 replaces d/a.yaml:1.",
  );
});

test.each([
  ["linkerd.io/inject: enable", "linkerd/annotation-invalid", "error", 1],
  ["sidecar.istio.io/proxyCpu: 1m", "istio/annotation-invalid", "warning", 0],
])("the annotation %s is found by %s", (annotation, rule, severity, exitCode) => {
  const outcome = project({ "a.yaml": deployment(annotation) }).meshdx("validate --offline a.yaml -o json");
  expect(reportOf(outcome).findings).toMatchObject([{ rule, severity, culprit: { file: "a.yaml", line: 7 } }]);
  expect(outcome.exitCode).toBe(exitCode);
});

test("nothing checked is never healthy, unless that is allowed", () => {
  const { meshdx } = project({ "a.yaml": SECRET, "empty.yaml": "" });
  for (const file of ["a.yaml", "empty.yaml"])
    expect(meshdx(`validate --offline ${file}`)).toMatchObject({
      exitCode: 3,
      stdout: expect.stringContaining("unknown[objects]"),
    });
  expect(meshdx("validate --offline a.yaml --allow-unknown objects").exitCode).toBe(0);
});

test.each([
  ["--offline", /No file was given/, /-f FILE/],
  ["--complete a.yaml", /--complete needs --offline/, /cluster/],
  ["--offline a.yaml -f -", /Standard input is empty/, /command that wrote it/],
  ["--offline b.yaml", /Cannot read b.yaml: no such file/, /path/],
  ["--offline a.yaml -n Shop", /not a namespace/, /lower-case/],
  ["a.yaml", /kubeconfig/, /./],
])("validate %s is bad usage", (words, cause, nextStep) => {
  expectFailure(project({ "a.yaml": BAD_PROFILE }).meshdx(`validate ${words}`), 2, cause, nextStep);
});

test("SARIF has relative, encoded paths, and fingerprints that outlive a move within the file", () => {
  const { meshdx, path } = project({ "d/a#é.yaml": BAD_PROFILE, "moved.yaml": `\n\n${BAD_PROFILE}` });
  const resultOf = (words, input?) =>
    JSON.parse(meshdx(`validate --offline -o sarif ${words}`, input).stdout).runs[0].results[0];
  const [first, moved, piped] = [resultOf(path("d")), resultOf("./moved.yaml"), resultOf("-", BAD_PROFILE)];
  expect(
    [first, moved, piped].map(({ locations: [{ physicalLocation }] }) => [
      physicalLocation.artifactLocation.uri,
      physicalLocation.region.startLine,
    ]),
  ).toEqual([
    ["d/a%23%C3%A9.yaml", 9],
    ["moved.yaml", 11],
    ["objects/default/ServiceProfile/web.default.svc.cluster.local", 1],
  ]);
  expect(moved.partialFingerprints).toEqual(first.partialFingerprints);
});
