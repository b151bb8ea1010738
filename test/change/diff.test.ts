import { describe, expect, test } from "vitest";
import { changedResources, trafficChanges } from "../../src/change/content/compare.js";
import { envoyContent } from "../../src/change/content/envoy.js";
import { contentOf } from "../../src/change/content/live.js";
import { diffOf } from "../../src/change/diff/diff.js";
import { recordingSide } from "../../src/change/diff/recording-side.js";
import { fileSide } from "../../src/change/diff/side.js";
import { versionSide } from "../../src/change/diff/version-side.js";
import { sourcesOf } from "../../src/change/sources.js";
import type { Version } from "../../src/change/version.js";
import type { Dump } from "../../src/evidence/envoy/dump.js";
import type { Route } from "../../src/evidence/envoy/messages.js";
import { Evidence } from "../../src/evidence/evidence.js";
import { gap, observed } from "../../src/evidence/observation.js";
import { Redactor } from "../../src/evidence/redactor.js";
import { scopeOf, type Watch } from "../../src/evidence/watch.js";
import { diffMarkdown, diffText } from "../../src/render/diff.js";
import { between, dumpIn, edited, inShop, type Recorded, recorded } from "./diff-support.js";

describe("a fault is told in terms of traffic", () => {
  test.each([
    ["istio/fault-left-on.operator", "calls to web.shop:80, any path", /injected fault aborts \d+% with 5\d\d/],
    ["istio/timeout-too-short.operator", "calls to web.shop:80, any path", /The timeout is \d/],
    ["istio/subset-undefined.operator", "calls to web.shop:80, any path", /web.shop:80 subset v/],
    ["istio/scaled-to-zero.operator", "endpoints of web.shop:80", /no healthy endpoint/],
    ["istio/allow-selector-typo.operator", "connections to inbound port 8080", /It admits no one/],
    ["istio/mtls-conflict.operator", "calls sent to web.shop:80", /sent in plaintext/],
    ["istio/mtls-conflict.operator", "connections to inbound port 8080", /only mTLS/],
    ["linkerd/authn-typo.tenant", "connections to inbound port 8080", /It admits no one/],
    ["linkerd/override-missing.tenant", "calls to web.shop:80", /50% to web-v3/],
    ["linkerd/route-backend-missing.tenant", "calls to web.shop:80, prefix /", /an invalid backend/],
    ["linkerd/scaled-to-zero.tenant", "endpoints of web.shop:80", /no healthy endpoint/],
  ])("%s: %s", (name, traffic, after) => {
    const healthy = inShop(name.replace(/\/[^.]+/, "/healthy"));
    // Some scenarios have one Deployment where the healthy one has two.
    const faulty = edited(inShop(name), (text) => text.replace(/\bweb-(?=[\da-f]{8,10}\b)/g, "web-v1-"));
    const diff = between(healthy, faulty);
    expect(diff.verdict).toBe("different");
    expect(diff.traffic.filter((each) => each.traffic === traffic)).toContainEqual(
      expect.objectContaining({ before: expect.not.stringMatching(after), after: expect.stringMatching(after) }),
    );
  });
});

describe("equal states are the same", () => {
  const SETS =
    /^(resources|virtual_hosts|domains|filter_chains|lb_endpoints|endpoints|principals|application_protocols)$/;

  function scrambled(recording: Recorded, seed: number): Recorded {
    let state = seed;
    const random = (): number => {
      state = (state * 48_271) % 2_147_483_647;
      return state;
    };
    const shuffle = (key: string, value: unknown): unknown =>
      Array.isArray(value) && SETS.test(key)
        ? value
            .map((item) => ({ item, at: random() }))
            .sort((a, b) => a.at - b.at)
            .map(({ item }) => item)
        : value;
    return edited(recording, (text) =>
      (text.startsWith("{") ? JSON.stringify(JSON.parse(text, shuffle)) : text)
        .replace(/(?<!"(?:address_prefix|cidr)":")10\.244\./g, `10.${seed}.`)
        .replace(/(-[\da-f]{8,10}-)[a-z\d]{5}\b/g, (name) => `${name}${seed}`)
        .replace(/redacted-[\da-f]{2}/g, `redacted-${10 + seed}`)
        .replace(/Z\/\d+/g, `Z/${seed}`),
    );
  }

  test.each([
    "istio/healthy-tuned.operator",
    "istio/healthy-own-address.operator",
    "istio/healthy-statefulset.operator",
    "istio/wrong-api-key.operator",
    "linkerd/healthy-locked-down.operator",
    "envoy/healthy",
  ])("%s, with other orders, pods, addresses and digests", (name) => {
    const original = recorded(name);
    for (const other of [original, scrambled(original, 7), scrambled(original, 31)]) {
      const diff = between(original, other);
      expect(diff).toMatchObject({ resources: [], objects: [], traffic: [], verdict: "same" });
      expect(diff.compared.resources).toBeGreaterThan(5);
    }
  });

  test.each([
    "healthy-tuned",
    "healthy-locked-down",
    "healthy-header-canary",
    "healthy-opaque-tcp",
    "healthy-under-rate-limit",
  ])("what Linkerd serves and what is declared, in %s", (name) => {
    const diff = between(recorded(`linkerd/${name}.operator`), recorded(`linkerd/${name}.tenant`));
    expect(diff).toMatchObject({ resources: [], verdict: "same" });
  });

  test("the listeners for a headless Service's pods", () => {
    const cluster = "outbound|5432||db.shop.svc.cluster.local";
    const proxy = { "@type": "type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy", cluster };
    const holding = (type: "ORIGINAL_DST" | "EDS", ip: string) =>
      envoyContent({
        complete: ["cds", "lds"],
        resources: [
          { type: "cds", name: cluster, body: { name: cluster, type } },
          {
            type: "lds",
            name: `${ip}_5432`,
            body: {
              name: `${ip}_5432`,
              address: { socket_address: { address: ip, port_value: 5432 } },
              filter_chains: [{ filters: [{ typed_config: proxy }] }],
            },
          },
        ],
      });
    expect(changedResources(holding("ORIGINAL_DST", "10.1.0.1"), holding("ORIGINAL_DST", "10.1.0.2"))).toEqual([]);
    expect(changedResources(holding("EDS", "10.1.0.1"), holding("EDS", "10.1.0.2"))).toHaveLength(2);
  });
});

describe("one Envoy", () => {
  const dump = (): Dump => dumpIn(inShop("istio/healthy-header-canary.operator"), "client");
  function withRoutes(edit: (routes: Route[]) => unknown): Dump {
    const copy = dump();
    const hosts = copy.resources.flatMap((each) => (each.type === "rds" ? (each.body.virtual_hosts ?? []) : []));
    edit(hosts.find(({ name }) => name === "web.shop.svc.cluster.local:80")?.routes ?? []);
    return copy;
  }
  const against = (other: Dump) => diffOf(fileSide("a", dump()), fileSide("b", other));

  test("swapped routes differ", () => {
    const { verdict, traffic } = against(withRoutes((routes) => routes.reverse()));
    expect(verdict).toBe("different");
    expect(traffic).toContainEqual(
      expect.objectContaining({ after: expect.stringMatching(/after the one for any path/) }),
    );
  });

  test("a change that no fact covers is a difference, and says so", () => {
    const diff = against(withRoutes(([route]) => Object.assign(route ?? {}, { request_headers_to_remove: ["x"] })));
    expect(diff).toMatchObject({
      verdict: "different",
      traffic: [],
      resources: [{ resource: "rds 80", changesFacts: false }],
    });
    expect(diffText(diff, { color: false })).toMatch(/request_headers_to_remove.*"x"\n.*do not cover/);
  });

  test("endpoints that a dump leaves out are not compared", () => {
    const { resources, complete, ...rest } = dump();
    const bare = {
      ...rest,
      resources: resources.filter(({ type }) => type !== "eds"),
      complete: complete.filter((type) => type !== "eds"),
    };
    expect(trafficChanges(envoyContent(dump()), envoyContent(bare))).toEqual([]);
    expect(against(bare)).toMatchObject({
      verdict: "same",
      notCompared: [{ why: "in B, not every endpoint set was read" }],
    });
  });

  test("text from the cluster stays text, and digests are masked", () => {
    const match = { prefix: "/\u001b[2J<b>", headers: [{ name: "cookie", exact_match: "redacted-0123456789ab" }] };
    const diff = against(withRoutes(([route]) => Object.assign(route ?? {}, { match })));
    expect(diffText(diff, { color: false })).not.toContain("\u001b");
    expect(diffMarkdown(diff)).not.toContain("<b>");
    expect(JSON.stringify(diff)).toContain("cookie=[hidden]");
    expect(JSON.stringify(diff)).not.toContain("redacted-");
  });

  test("is set against its own workload in a recording", () => {
    const diff = diffOf(recordingSide("a", inShop("istio/healthy-header-canary.operator")), fileSide("b", dump()));
    expect(diff).toMatchObject({
      verdict: "same",
      holders: [{ name: expect.stringMatching(/^Deployment shop\/client/) }],
    });
  });
});

describe("what was not seen", () => {
  const healthy = recorded("istio/healthy.operator");
  function without(pattern: RegExp, answer?: ReturnType<typeof gap>): Recorded {
    const entries = new Map(healthy.entries);
    for (const key of [...entries.keys()].filter((each) => pattern.test(each))) {
      if (answer) entries.set(key, { elapsedMs: 0, read: () => answer });
      else entries.delete(key);
    }
    return { ...healthy, entries };
  }

  test("is not removed", () => {
    const diff = between(healthy, without(/^envoy-config .*web-v2|^list services/));
    expect(diff).toMatchObject({ verdict: "same", objects: [] });
    expect(diff.notCompared.flatMap(({ what }) => what)).toEqual(
      expect.arrayContaining(["Deployment istio-healthy/web-v2", "Service istio-healthy/web"]),
    );
  });

  test.each([/^envoy-config .*web-v2/, /^list virtualservices/])("is never the same where %s failed", (pattern) => {
    expect(between(healthy, without(pattern, gap("timeout", "no answer"))).verdict).toBe("unknown");
  });

  test("leaves nothing to compare between strangers", () => {
    expect(between(recorded("linkerd/healthy.tenant"), recorded("envoy/healthy")).verdict).toBe("unknown");
  });

  test("no replica stands for another that disagrees", () => {
    const inboundIn = ({ entries }: Recorded) => [...entries].filter(([key]) => /GetPort \S+web-v1/.test(key));
    const [agreeing, split] = [recorded("linkerd/healthy.operator"), recorded("linkerd/healthy.operator")];
    for (const [key] of inboundIn(agreeing))
      for (const [, entry] of inboundIn(recorded("linkerd/authn-typo.operator")))
        split.entries.set(key.replace("linkerd-destination", "other"), entry);
    expect(between(agreeing, split)).toMatchObject({
      verdict: "unknown",
      notCompared: [{ why: "in B, the replicas serve different answers" }],
    });
  });
});

describe("a version", () => {
  const sweeping = (namespace: string, maxDumps?: number): Watch => ({
    sweeps: [{ namespace, everywhere: false, maxPods: 5, maxDumps }],
    envoys: [],
  });
  function versionOf(watch: Watch, recording: Recorded): Version {
    // A diagnosis lists fewer kinds than a sweep, and the others were empty.
    const evidence = new Evidence(recording).through(({ key }) =>
      key.startsWith("list ") && !recording.entries.has(key) ? observed([]) : undefined,
    );
    const version = { id: "v", scope: scopeOf(watch), watch, objects: [], content: contentOf(watch, evidence) };
    return JSON.parse(JSON.stringify(version));
  }
  const healthy = inShop("istio/healthy.operator");

  test("of Istio has no bodies, and still tells a fault", () => {
    const before = versionOf(sweeping("shop"), healthy);
    const after = versionOf(sweeping("shop"), inShop("istio/fault-left-on.operator"));
    expect(JSON.stringify(before)).not.toContain('"body"');
    expect(diffOf(versionSide(before), versionSide(after)).traffic).toContainEqual(
      expect.objectContaining({
        after: expect.stringContaining("injected fault"),
        holders: Object.keys(before.content.holders),
      }),
    );
    expect(diffOf(versionSide(before), recordingSide("b", healthy))).toMatchObject({
      resources: [],
      compared: { holders: 3 },
    });
  });

  test("tells a workload that it did not read from one that is gone", () => {
    const whole = versionOf(sweeping("shop"), healthy);
    const few = versionOf(sweeping("shop", 1), healthy);
    expect(diffOf(versionSide(whole), versionSide(few))).toMatchObject({
      verdict: "same",
      notCompared: [{ what: ["Deployment shop/web-v1", "Deployment shop/web-v2"] }],
    });
    const gone = { ...few, content: { holders: few.content.holders } };
    expect(diffOf(versionSide(whole), versionSide(gone)).holders.map(({ change }) => change)).toEqual([
      "same",
      "removed",
      "removed",
    ]);
  });

  test("of Linkerd rests on the objects for a tenant", () => {
    const tenant = inShop("linkerd/healthy-tuned.tenant");
    const version = versionOf(sweeping("shop"), tenant);
    expect(version.content.holders["Service shop/web"]?.resources["profile 80"]).toMatchObject({ isDeclared: true });
    expect(diffOf(versionSide(version), recordingSide("b", tenant)).resources).toEqual([]);
  });

  test("has the same objects as a recording of that state", () => {
    const recording = inShop("istio/healthy-tuned.operator");
    const evidence = new Evidence(recording).through(({ key, keep }) => {
      const answer = key.startsWith("written ")
        ? recording.entries.get(key.replace("written", "list").replace(/(?<=istio.io) shop$/, " *"))?.read()
        : undefined;
      const items = answer?.ok ? answer.value : [];
      return key.startsWith("written ") ? observed(keep({ kind: "List", items }, new Redactor())) : undefined;
    });
    const watch = sweeping("shop");
    const version = { ...versionOf(watch, recording), objects: JSON.parse(JSON.stringify(sourcesOf(watch, evidence))) };
    const diff = diffOf(versionSide(version), recordingSide("b", recording));
    expect(diff.objects).toEqual([]);
    expect(diff.compared.objects).toBeGreaterThan(4);
  });

  test("of a plain Envoy keeps the bodies that a server could send", () => {
    const recording = recorded("envoy/mended-rds");
    const { proxy } = recording.question as { proxy: Watch["envoys"][number] };
    const version = versionOf({ sweeps: [], envoys: [proxy] }, recording);
    const resources = Object.values(version.content.holders).flatMap((holder) => Object.values(holder.resources));
    expect(resources.filter(({ body }) => body).length).toBeGreaterThan(2);
    expect(resources.filter(({ body, isStatic }) => body && isStatic)).toEqual([]);
    expect(diffOf(versionSide(version), recordingSide("b", recording))).toMatchObject({
      resources: [],
      verdict: "same",
    });
  });
});
