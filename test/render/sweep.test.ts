import { describe, expect, test } from "vitest";
import { reportJunit } from "../../src/render/report-junit.js";
import { reportMarkdown } from "../../src/render/report-markdown.js";
import { backend, cutOff, deploy, fault, operator } from "../support/world.js";
import { brokenSplit, check } from "../support/world-sweep.js";
import { parseXml } from "../support/xml.js";

const MIXED = check([
  brokenSplit,
  backend("idle", { pods: [] }),
  deploy("client", { pods: [{}, {}] }),
  fault(/^metrics shop\/client-1/, "timeout"),
]);

const HOSTILE = `]]></testcase><img src=x>&amp; "'\0\x1b[2J\ud800\uffff\n# head\n\`\`\`\n| [a](https://a.example) www.a.example @all`;

/** Every text that a cluster, a flag or a file can put in a report. */
function hostileReport() {
  const report = structuredClone(MIXED);
  const [finding] = report.findings;
  Object.assign(finding, { message: HOSTILE, help: HOSTILE, command: HOSTILE, diagnose: HOSTILE });
  Object.assign(finding.culprit, { name: HOSTILE, field: HOSTILE });
  finding.evidence = [{ source: HOSTILE, detail: HOSTILE }];
  finding.affects.services = [HOSTILE, "Service shop/web"];
  report.summary.rules.find(({ status }) => status === "unknown").unknowns = [HOSTILE];
  report.axes.policy.detail = HOSTILE;
  const line = { file: HOSTILE, line: 1, entry: HOSTILE, reason: HOSTILE };
  report.ignored.lines = [
    { ...line, findings: 0, isUnused: true },
    { ...line, findings: 1, isUnused: false },
  ];
  const limit = { what: HOSTILE, why: HOSTILE, help: HOSTILE };
  return { ...report, subject: HOSTILE, unknowns: [limit], notChecked: [limit], notes: [HOSTILE] };
}

describe("JUnit", () => {
  function casesOf(report, failOn: "error" | "warning" = "error") {
    const elements = parseXml(reportJunit(report, failOn));
    const cases = elements.flatMap(({ name, attributes }, index) => {
      const next = elements[index + 1];
      const result = /^(failure|error|skipped)$/.test(next?.name) ? next.name : "passed";
      return name === "testcase" ? [{ name: attributes.name, result, text: next.text }] : [];
    });
    const count = (wanted: string) => String(cases.filter(({ result }) => result === wanted).length);
    expect(elements[1].attributes).toMatchObject({
      tests: String(cases.length),
      failures: count("failure"),
      errors: "0",
      skipped: count("skipped"),
    });
    return cases;
  }
  const resultsOf = (cases) => Object.fromEntries(cases.map(({ name, result }) => [name, result]));

  test("has a passed case for each rule that ran, and the same cases when one fails", () => {
    const healthy = check([operator]);
    const passed = Object.fromEntries(healthy.summary.rules.map(({ rule }) => [rule, "passed"]));
    expect(casesOf(healthy).map(({ name }) => name)).toEqual(Object.keys(passed));
    expect(resultsOf(casesOf(check([operator, cutOff("web-0")])))).toEqual({
      ...passed,
      "linkerd/proxy-cut-off": "failure",
    });
  });

  test("fails errors, passes warnings, and skips what is unknown or not checked", () => {
    const cases = casesOf(MIXED);
    expect(resultsOf(cases)).toMatchObject({
      "linkerd/override-target-missing": "failure",
      "linkerd/scaled-to-zero": "passed",
      "linkerd/proxy-down": "skipped",
      "proxy-metrics shop/client-1": "skipped",
      "linkerd/issuer-expiry": "skipped",
      "control-plane": "skipped",
    });
    expect(cases.find(({ result }) => result === "failure").text).toContain("meshdx diagnose svc/web:80 -n shop");
    expect(resultsOf(casesOf(MIXED, "warning"))["linkerd/scaled-to-zero"]).toBe("failure");
  });

  test("is well-formed whatever the text, which adds no case", () => {
    const cases = casesOf(hostileReport());
    expect(cases).toHaveLength(MIXED.summary.rules.length + 3);
    expect(cases.find(({ result }) => result === "failure").text).toContain("]]></testcase><img src=x>&amp;");
  });
});

describe("Markdown", () => {
  test("starts with the verdict and the summary, and gives each finding's command", () => {
    const text = reportMarkdown(MIXED);
    expect(text).toMatch(/^## meshdx: unhealthy\n\n.*namespace shop\n.*1 error, 1 warning, 1 unknown\.\n.*Linkerd in/);
    for (const { diagnose } of MIXED.findings) expect(text).toContain(`\n${diagnose}\n\`\`\``);
    expect(text).toContain("- **Unknown:** proxy-metrics shop/client-1");
  });

  test("lets no text become markup", () => {
    const prose = reportMarkdown(hostileReport()).replace(/^(`{3,})\n[\s\S]*?\n\1$/gm, "");
    const unescaped = prose.replace(/\\./g, "");
    expect(prose).toContain(String.raw`\<img src=x\>`);
    expect(unescaped).not.toMatch(/[<>[\]@&]|:\/\/|www\.|```|[^\P{Cc}\n]/u);
    expect(unescaped.match(/^#+ \w+/gm)).toEqual(["## meshdx", "### error", "### warning", "### Limits"]);
    expect(new Set(unescaped.match(/^\|.*/gm).map((row) => row.split("|").length))).toEqual(new Set([5]));
  });

  test("shows 200 findings, and counts the rest", () => {
    const text = reportMarkdown({ ...MIXED, findings: Array(203).fill(MIXED.findings[0]) });
    expect(text.match(/^### error/gm)).toHaveLength(200);
    expect(text).toContain("And 3 more findings");
  });
});
