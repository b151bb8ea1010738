import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { Agent, createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { json, text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { applyPatch, asApplied } from "../../src/probes/admission/apply-patch.js";
import { dryRunApply } from "../../src/probes/admission/dry-run.js";
import { callWebhook } from "../../src/probes/admission/webhook.js";
import { selfSigned } from "../support/local-cluster-tls.js";

const NEVER = new AbortController().signal;

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { server: `http://127.0.0.1:${server.address().port}`, headers: {}, agent: new Agent() };
}

describe("a dry run", () => {
  const PLACE = { group: "linkerd.io", version: "v1alpha2", plural: "serviceprofiles", namespace: "shop" };
  const COLLECTION = "/apis/linkerd.io/v1alpha2/namespaces/shop/serviceprofiles";

  async function sent({ name = "web", place = {}, isLive = false, reply = (_) => undefined }) {
    const requests = [];
    const connection = await listening(
      createServer(async (request, response) => {
        const url = new URL(request.url, "http://localhost");
        requests.push({
          method: request.method,
          path: url.pathname,
          query: url.searchParams,
          body: await text(request),
        });
        const [code, headers, body] = reply(requests.length) ?? [request.method === "GET" && !isLive ? 404 : 200, {}];
        response.writeHead(code, headers).end(body ?? JSON.stringify({ kind: "Status" }));
      }),
    );
    const request = { place: { ...PLACE, ...place }, name, object: { metadata: { name } }, fieldValidation: "Strict" };
    return { requests, answer: await dryRunApply(connection, request, NEVER) };
  }

  test.each(["web", "", ".", "..", "a/../b", "web?dryRun=", "web#", "%2e%2e", "a\\b", "wéb\n"])(
    "writes only with dryRun, and only in its own collection, for the name %j",
    async (name) => {
      for (const isLive of [false, true]) {
        const writes = (await sent({ name, isLive })).requests.filter(({ method }) => method !== "GET");
        expect(writes.map(({ query }) => [query.getAll("dryRun"), query.get("fieldValidation")])).toEqual([
          [["All"], "Strict"],
        ]);
        expect(writes[0].path).toBe(
          writes[0].method === "POST" ? COLLECTION : `${COLLECTION}/${encodeURIComponent(name)}`,
        );
      }
    },
  );

  test.each([{ group: "", version: "v1", plural: "secrets" }, { namespace: ".." }, { plural: "pods/exec" }])(
    "sends nothing to %j",
    async (place) => {
      const { requests, answer } = await sent({ place });
      expect([requests, answer.ok]).toEqual([[], false]);
    },
  );

  test("creates what is absent, and patches what is live", async () => {
    const methods = async (isLive: boolean) => (await sent({ isLive })).requests.map(({ method }) => method);
    expect([await methods(false), await methods(true)]).toEqual([
      ["GET", "POST"],
      ["GET", "PATCH"],
    ]);
  });

  test("backs off on 429, and tries again with dryRun", async () => {
    const { requests, answer } = await sent({ reply: (count) => (count === 2 ? [429, {}] : undefined) });
    expect([requests.map(({ query }) => query.get("dryRun")), answer.value.code]).toEqual([[null, "All", "All"], 200]);
  });

  test("reads several warnings, with commas and quotes in them", async () => {
    const warning = ['299 - "one, \\"two\\""', '299 - "three"'];
    const { answer } = await sent({ reply: (count) => (count === 2 ? [201, { warning }] : undefined) });
    expect(answer.value.warnings).toEqual(['one, "two"', "three"]);
  });

  test("keeps nothing of a page that is not the API server's", async () => {
    const { answer } = await sent({ reply: () => [200, {}, "<html>s3cr3t"] });
    expect(answer.ok).toBe(false);
    expect(JSON.stringify(answer)).not.toContain("s3cr3t");
  });
});

describe("the patch", () => {
  const patchOf = (last, defaulted, wanted, isStrategic: boolean) => {
    const live = { ...asApplied({ spec: last }, "shop"), spec: { ...last, ...defaulted } };
    return applyPatch(asApplied({ spec: wanted }, "shop"), live, isStrategic).spec;
  };

  test("removes what the last apply had, and leaves what others set", () => {
    expect(patchOf({ a: 1, b: { c: 2, d: 3 } }, { e: 4 }, { b: { c: 2 } }, false)).toEqual({ a: null, b: { d: null } });
  });

  test("replaces a custom resource's list, and merges a built-in one's by its key", () => {
    const [before, after] = [{ ports: [{ name: "http", port: 80 }] }, { ports: [{ name: "http", port: 81 }] }];
    expect(patchOf(before, {}, after, false)).toEqual(after);
    expect(patchOf(before, {}, after, true)).toEqual({ ports: [...after.ports, { port: 80, $patch: "delete" }] });
  });

  test("leaves alone a port that stands twice", () => {
    const ports = ["TCP", "UDP"].map((protocol) => ({ name: protocol, port: 53, protocol }));
    expect(
      patchOf({ ports }, { ports: ports.map((port) => ({ ...port, targetPort: 53 })) }, { ports }, true),
    ).toBeUndefined();
  });

  test("clears a union's defaulted member", () => {
    const patch = patchOf(
      {},
      { strategy: { type: "RollingUpdate", rollingUpdate: {} } },
      { strategy: { type: "Recreate" } },
      true,
    );
    expect(patch).toEqual({ strategy: { type: "Recreate", $retainKeys: ["type"] } });
  });
});

describe("a call to a webhook", () => {
  const identity = selfSigned("validator");
  const { fingerprint256 } = new X509Certificate(identity.cert);

  async function call(fingerprint?: string, isMute = false) {
    const bodies = [];
    const pod = createTlsServer(identity, async (request, response) => {
      bodies.push(await json(request));
      response.end('{"heard": true}');
    });
    await listening(pod);
    const api = createServer();
    new WebSocketServer({ server: api }).on("connection", (tunnel) => {
      tunnel.send(Buffer.of(0, 0, 0));
      if (isMute) return;
      const far = connect(pod.address().port, "127.0.0.1").on("error", () => {});
      far.on("data", (bytes) => tunnel.send(Buffer.concat([Buffer.of(0), bytes]))).on("close", () => tunnel.close());
      tunnel.on("message", (message) => far.write(message.subarray(1))).on("close", () => far.destroy());
    });
    const post = fingerprint && { path: "/", body: { object: 1 }, fingerprint };
    const request = {
      peer: { namespace: "mesh", pod: "validator", port: 8443 },
      serverName: "validator.mesh.svc",
      post,
    };
    return { bodies, answer: await callWebhook(await listening(api), request, isMute ? 300 : 4000, NEVER) };
  }

  test("records the certificate, and posts nothing unless asked", async () => {
    expect(await call()).toEqual({ bodies: [], answer: { ok: true, value: { chain: identity.cert } } });
  });

  test("posts to the certificate that was verified, and to no other", async () => {
    expect(await call(fingerprint256)).toMatchObject({
      bodies: [{ object: 1 }],
      answer: { value: { body: { heard: true } } },
    });
    expect(await call("00:11")).toMatchObject({ bodies: [], answer: { ok: false } });
  });

  test("tells a mute pod from a path that failed", async () => {
    expect((await call(undefined, true)).answer).toMatchObject({ gap: "timeout", peer: "mute" });
  });
});
