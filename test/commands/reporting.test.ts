import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { LocalCluster, recordingPath, refuse } from "../support/local-cluster.js";
import { expectFailure, reportOf, run, scratchFile, scratchFolder } from "../support/local-cluster-run.js";
import { parseXml } from "../support/xml.js";

const schema = JSON.parse(readFileSync(new URL("../../schema/report.schema.json", import.meta.url), "utf8"));
const validate = new Ajv({ validateFormats: false }).compile(schema);
const DENIAL = recordingPath("authn-typo.status");

/** Replays in every format, and checks that each parses and gives the same verdict and exit code. */
async function inEveryFormat(path: string, verdict: string, exitCode: number) {
  const as = async (format: string) => {
    const outcome = await run(["replay", path, "-o", format]);
    expect(outcome, format).toMatchObject({ exitCode, stderr: "" });
    return outcome.stdout;
  };
  const [text, json, yaml, junit, markdown] = await Promise.all([
    as("text"),
    as("json"),
    as("yaml"),
    as("junit"),
    as("markdown"),
  ]);
  const report = JSON.parse(json);
  expect(validate(report), JSON.stringify(validate.errors)).toBe(true);
  expect(report.verdict).toBe(verdict);
  expect(load(yaml)).toEqual(report);
  expect(text.trimEnd().split("\n").at(-1)).toBe(verdict);
  expect(markdown.split("\n")[0]).toBe(`## meshdx: ${verdict}`);
  const elements = parseXml(junit);
  const count = (name: string) => String(elements.filter((element) => element.name === name).length);
  expect(elements[0]?.attributes).toMatchObject({
    tests: count("testcase"),
    failures: count("failure"),
    errors: count("error"),
  });
  expect([count("failure") !== "0", count("error") !== "0"]).toEqual([exitCode === 1, report.unknowns.length > 0]);
  return { text, json, yaml, junit, markdown, report, elements };
}

describe("every format gives the same answer", () => {
  test("for a healthy call", async () => {
    const { report } = await inEveryFormat(recordingPath("healthy.operator"), "healthy", 0);
    expect(report.findings).toEqual([]);
  });

  test("for a denial", async () => {
    const { report, text, junit, markdown } = await inEveryFormat(DENIAL, "unhealthy", 1);
    expect(report.findings[0].culprit).toMatchObject({ kind: "AuthorizationPolicy", name: "callers" });
    for (const output of [text, junit, markdown]) expect(output).toMatch(/AuthorizationPolicy [\w-]+\/callers/);
  });
});

describe("control characters and markup from the cluster stay text", () => {
  const HOSTILE = "x\x1b[2J\x9b1m\u202e\x00\r\n## healthy <b>]]>&amp; [a](http://b) ``` '; $(touch y) |";

  async function recorded(cluster: LocalCluster): Promise<string> {
    const saved = join(scratchFolder(), "saved.json");
    await cluster.diagnose(["--save", saved]);
    return saved;
  }

  function expectInert(outputs: Awaited<ReturnType<typeof inEveryFormat>>) {
    const { text, json, yaml, junit, markdown, elements } = outputs;
    for (const output of [text, json, yaml, junit, markdown]) {
      expect(output.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(output).not.toMatch(/^## healthy/m);
    }
    expect(text).toContain("\\u001b[2J\\u009b1m");
    expect(elements.some((element) => element.text.includes("<b>]]>&amp;"))).toBe(true);
    const prose = markdown.replace(/^(`{3,})\n[\s\S]*?\n\1$/gm, "").replace(/\\./g, "");
    expect(prose).not.toMatch(/<b|\]\(|```|:\/\//);
  }

  test("in a culprit's name, and in the command that edits it", async () => {
    const edit = (json: string, key: string) =>
      key.startsWith("list authorizationpolicies") ? json.replace('"callers"', () => JSON.stringify(HOSTILE)) : json;
    const saved = await recorded(await LocalCluster.serving("authn-typo.tenant", { edit }));
    const outputs = await inEveryFormat(saved, "unhealthy", 1);
    expectInert(outputs);
    const { culprit, command } = outputs.report.findings[0];
    expect(culprit.name).toBe(HOSTILE);
    expect(command).toContain(` '${HOSTILE.replace("'", "'\\''")}'`);
  });

  test("in the API server's refusal", async () => {
    const cluster = await LocalCluster.serving("healthy.operator", {
      api: ({ url = "" }, response) => url.includes("/endpointslices?") && refuse(response, 403, HOSTILE),
    });
    expectInert(await inEveryFormat(await recorded(cluster), "unknown", 3));
  });
});

describe("leniency", () => {
  const RULE = "linkerd/authentication-missing";
  const namespace = JSON.parse(readFileSync(DENIAL, "utf8")).question.namespace;
  const judged = async (...flags: string[]) => {
    const outcome = await run(["replay", recordingPath("authn-typo.operator"), "-o", "json", ...flags]);
    return { exitCode: outcome.exitCode, ignored: reportOf(outcome).ignored.findings };
  };

  test("--ignore lets a rule pass, and counts it", async () => {
    expect(await judged("--ignore", RULE)).toEqual({ exitCode: 0, ignored: 1 });
  });

  test("--ignore for another object, namespace, kind or rule lets nothing pass", async () => {
    const others = [`${RULE}=AuthorizationPolicy/call`, `${RULE}=AuthorizationPolicy/other/callers`];
    const flags = [...others, `${RULE}=Server/callers`, "linkerd/no-route"].flatMap((each) => ["--ignore", each]);
    expect(await judged(...flags)).toEqual({ exitCode: 1, ignored: 0 });
  });

  test("--ignore-file takes comments, blank lines, a byte-order mark and CRLF", async () => {
    const lines = ["\ufeff# known", "", `  ${RULE}=authorizationpolicy/${namespace}/callers  # until Friday`, ""];
    expect(await judged("--ignore-file", scratchFile("ignore", lines.join("\r\n")))).toEqual({
      exitCode: 0,
      ignored: 1,
    });
  });

  test("a mistyped rule is refused, in a flag and by its line in a file", async () => {
    const typo = "linkerd/authentication-mising";
    const [flag, file] = await Promise.all([
      run(["replay", DENIAL, "--ignore", typo]),
      run(["replay", DENIAL, "--ignore-file", scratchFile("ignore", `${RULE}\n${typo}\n`)]),
    ]);
    expectFailure(flag, 2, /There is no rule/, /closest name is authentication-missing/);
    expectFailure(file, 2, /Line 2 of /, /closest name is authentication-missing/);
  });

  test("an empty --allow-unknown, as from an unset variable, is refused", async () => {
    expectFailure(await run(["replay", DENIAL, "--allow-unknown", ""]), 2, /needs a name/, /unknown\[/);
  });

  test("a warning fails only under --fail-on warning", async () => {
    const edit = (json: string) => json.replace(/(issuer_cert_ttl_seconds) [^"\\]+/, "$1 172800");
    const cluster = await LocalCluster.serving("healthy.operator", { edit });
    const saved = join(scratchFolder(), "saved.json");
    const lenient = await cluster.diagnose(["-o", "json", "--save", saved]);
    expect(reportOf(lenient).findings).toMatchObject([{ rule: "linkerd/issuer-expiry", severity: "warning" }]);
    const strict = await run(["replay", saved, "--fail-on", "warning", "-o", "junit"]);
    expect(parseXml(strict.stdout)[0]?.attributes.failures).toBe("1");
    expect([lenient.exitCode, strict.exitCode]).toEqual([0, 1]);
  });
});
