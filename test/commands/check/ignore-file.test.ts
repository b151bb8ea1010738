import { describe, expect, test } from "vitest";
import { readIgnoreFile } from "../../../src/commands/ignore-file.js";
import { parseLabelSelector } from "../../../src/commands/label-selector.js";
import { reportText } from "../../../src/render/report-text.js";
import { scratchFile } from "../../support/local-cluster-run.js";
import { cutOff, deploy, fault, operator, type Step } from "../../support/world.js";
import { brokenSplit, check, outline, type Scope } from "../../support/world-sweep.js";

const read = (content: string | Buffer, needsReasons = true) =>
  readIgnoreFile(scratchFile("ignore", content), needsReasons);
const written = async (content: string | Buffer) =>
  (await read(content)).map(({ written: { line, entry, reason } }) => [line, entry, reason]);

describe("reading", () => {
  const LINES = [
    "# Batch Services sleep",
    "## between runs.",
    "linkerd/scaled-to-zero=Deployment/shop/reports",
    "  linkerd/scaled-to-zero = deploy/exports  # see #12, café",
    "no-route",
    "# The chaos test.",
    "istio/fault-injected",
  ];
  const READ = [
    [3, LINES[2], "Batch Services sleep between runs."],
    [4, "linkerd/scaled-to-zero = deploy/exports", "see #12, café"],
    [5, "no-route", "Batch Services sleep between runs."],
    [7, "istio/fault-injected", "The chaos test."],
  ];

  test.each([
    ["LF", `${LINES.join("\n")}\n`],
    ["CR", LINES.join("\r")],
    ["a byte-order mark and CRLF", `\ufeff${LINES.join("\r\n")}\r\n`],
  ])("a reason is the line's own comment or its paragraph's, with %s", async (_, text) => {
    expect(await written(text)).toEqual(READ);
  });

  test("a short id means both meshes' rules, and a kind may be short too", async () => {
    expect(await read("no-route=deploy/shop/web # why")).toMatchObject([
      {
        rules: expect.arrayContaining(["linkerd/no-route", "istio/no-route"]),
        culprit: { kind: "Deployment", namespace: "shop", name: "web" },
      },
    ]);
  });

  test.each([
    ["no comment", "no-route", 1],
    ["an empty comment", "no-route #", 1],
    ["a heading in another paragraph", "# why\n \nno-route", 3],
    ["only the comment of the line above", "no-route # why\nversion-skew", 2],
  ])("a line with %s gives no reason, which only check asks for", async (_, text, line) => {
    await expect(read(text)).rejects.toThrow(new RegExp(`^Line ${line} of .* gives no reason`));
    expect(await read(text, false)).not.toEqual([]);
  });

  test("a bad line is named by its number, and not quoted", async () => {
    const error = await read("# why\nno-route\ntoken: hunter2").catch((thrown) => thrown);
    expect(error).toMatchObject({ exitCode: 2, message: expect.stringMatching(/^Line 3 of /) });
    expect(`${error.message} ${error.help}`).not.toContain("hunter2");
  });

  test("UTF-16 is refused by name", async () => {
    await expect(read(Buffer.from("\ufeffno-route # why", "utf16le"))).rejects.toThrow(/is not UTF-8 text/);
  });
});

describe("in a sweep", () => {
  const checked = async (line: string, steps: Step[], scope: Scope = {}) =>
    check(steps, { ...scope, leniency: { ignores: await read(`${line} # known`) } });
  const STALE = "linkerd/proxy-cut-off=Deployment/shop/web";

  test("a used line lets its finding pass, and the report repeats the reason", async () => {
    const report = await checked("override-target-missing", [brokenSplit]);
    expect(outline(report)).toEqual(["healthy"]);
    expect(report.ignored).toMatchObject({ findings: 1, lines: [{ findings: 1, isUnused: false }] });
    expect(reportText(report, { color: false })).toContain("Ignored override-target-missing: known");
  });

  test("ignoring one workload leaves the others that share its cause", async () => {
    const report = await checked(STALE, [operator, cutOff("web-0"), cutOff("client-0")]);
    expect(outline(report)).toEqual(["unhealthy", "error linkerd/proxy-cut-off Deployment/client"]);
  });

  test("a line that matches nothing warns, and fails no run", async () => {
    const report = check([operator], { leniency: { ignores: await read(`${STALE} # known`), failOn: "warning" } });
    expect(report.verdict).toBe("healthy");
    expect(reportText(report, { color: false })).toMatch(/Line 1 of .*web, no longer matches anything/);
  });

  test("with -A, so does one for a namespace that has gone", async () => {
    const report = await checked("proxy-cut-off=deploy/gone/web", [operator], { everywhere: true });
    expect(report.ignored.lines).toMatchObject([{ isUnused: true }]);
  });

  test.each([
    ["another namespace", "proxy-cut-off=deploy/store/web", [operator], {}],
    ["a namespace that -A may not read", "proxy-cut-off=deploy/store/web", [], { everywhere: true }],
    ["what -l left out", STALE, [operator, cutOff("web-0")], { selector: parseLabelSelector("app=client") }],
    ["the mesh that --mesh left out", "istio/fault-injected=VirtualService/shop/web", [operator], { mesh: "linkerd" }],
    ["a rule that lacked evidence", STALE, [operator, deploy("web"), fault(/^metrics shop\/web/, "timeout")], {}],
    ["a rule that a tenant cannot run", "linkerd/issuer-expiry", [], {}],
  ])("a line for %s does not warn", async (_, line, steps, scope) => {
    expect((await checked(line, steps, scope)).ignored.lines).toMatchObject([{ findings: 0, isUnused: false }]);
  });
});
