import { create, toBinary } from "@bufbuild/protobuf";
import { load } from "js-yaml";
import { describe, expect, test, vi } from "vitest";
import { UpdateSchema } from "../../../schema/generated/destination_pb.js";
import { type Call, captured, controller, recordingPath } from "./controller.js";
import { meshdx, type Outcome } from "./running.js";

vi.setConfig({ testTimeout: 60_000 });

async function ask(words: string, answer: (call: Call) => void): Promise<Outcome> {
  const { address } = await controller(answer);
  const flag = words.startsWith("policy") ? "--policy" : "--destination";
  return meshdx("linkerd", ...words.split(" "), "-n", "linkerd-streams", flag, address);
}

const web = captured("endpoints-web", "Get");
const withProfile = (name: string) => (call: Call) =>
  call.send(call.method === "Get" ? web : captured(name, "GetProfile"));

describe("endpoints", () => {
  test("shows a real frame, and asks as the caller", async () => {
    const requests: string[] = [];
    const { exitCode, stdout } = await ask("endpoints web:80 --from pod/client-0.shop", (call) => {
      requests.push(call.request);
      call.send(web);
    });
    expect(stdout).toMatch(/10\.244\.[\d.]+:8080 +web-\S+ +10000 +web\.linkerd-streams +h2/);
    expect(requests).toEqual([
      expect.stringMatching(/web\.shop\.svc\.cluster\.local:80.*"ns":"shop","pod":"client-0"/s),
    ]);
    expect(exitCode).toBe(0);
  });

  test("YAML says what JSON says", async () => {
    const [json, yaml] = await Promise.all(
      ["json", "yaml"].map((format) => meshdx("replay", recordingPath("endpoints-web"), "-o", format)),
    );
    expect(load(yaml?.stdout ?? "")).toEqual(JSON.parse(json?.stdout ?? ""));
  });

  test("an error status is unhealthy, and is explained", async () => {
    const { exitCode, stdout } = await ask("endpoints svc/wbe", (call) =>
      call.send(captured("endpoints-missing", "Get")),
    );
    expect(stdout).toMatch(/NotFound \(Service wbe\S+ not found\): the replica knows no such Service/);
    expect(exitCode).toBe(1);
  });

  test("a stream that ends with OK is no answer, whatever it sent first", async () => {
    const { exitCode, stdout } = await ask("endpoints svc/web", (call) =>
      call.send({ ...web, end: { code: "OK", message: "" } }),
    );
    expect(stdout).toContain("shutting down, or its queue for this stream overflowed");
    expect(exitCode).toBe(3);
  });

  test("silence that nothing backs is not an empty set", async () => {
    const { exitCode, stdout } = await ask("endpoints svc/web --timeout 8s", () => {});
    expect(stdout).toContain("sent nothing");
    expect(exitCode).toBe(3);
  });

  test("a hung replica is told from a silent stream, and a dead one from both", async () => {
    const server = await controller(() => {});
    const run = (): Promise<Outcome> => meshdx("linkerd", "endpoints", "svc/web", "--destination", server.address);
    server.hung = true;
    expect(await run()).toMatchObject({ exitCode: 3, stdout: expect.stringContaining("so it is hung") });
    await server.stop();
    expect(await run()).toMatchObject({ exitCode: 3, stdout: expect.stringContaining("cannot connect") });
  });

  // Constructed, not captured: only Linkerd 2.16 and older send this frame, and the lab runs 2.20.
  test.for([true, false])("no_endpoints (exists: %s) empties the set", async (exists) => {
    const update = create(UpdateSchema, { update: { case: "noEndpoints", value: { exists } } });
    const frames = [...web.frames, Buffer.from(toBinary(UpdateSchema, update)).toString("base64")];
    const once = await ask("endpoints svc/web", (call) => call.send({ frames }));
    expect(once).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("has no endpoints") });
    const watched = await ask("endpoints svc/web --watch --duration 3s", (call) => call.send({ frames }));
    expect(watched.stdout).toContain(`no_endpoints: the Service ${exists ? "exists" : "does not exist"}`);
    expect(watched.exitCode).toBe(1);
  });

  test("a frame that is no protobuf is unknown", async () => {
    expect((await ask("endpoints svc/web", (call) => call.send({ frames: ["/////w=="] }))).exitCode).toBe(3);
  });

  test.for(["", " --watch --duration 2s"])("a server's text cannot drive the terminal%s", async (more) => {
    const { stdout } = await ask(`endpoints svc/web${more}`, (call) => call.end("Internal", "\x1b[2Jgone"));
    expect(stdout).toContain("\\u001b[2Jgone");
    expect(stdout).not.toContain("\x1b");
  });
});

describe("profile", () => {
  test("marks the matching route, and asks Get for each override", async () => {
    const { exitCode, stdout } = await ask(
      "profile svc/books -X POST --path /books?page=2",
      withProfile("profile-books"),
    );
    expect(stdout).toMatch(/→ +1 +rest/);
    expect(stdout).toMatch(/7500 +75%/);
    expect(stdout.match(/^Get \S+/gm)).toHaveLength(2);
    expect(exitCode).toBe(0);
  });

  test("marks what the proxy discards", async () => {
    const { exitCode, stdout } = await ask("profile svc/flawed -o json", withProfile("profile-flawed"));
    const fields = JSON.parse(stdout).sections[0].answers[0].value.discards.map(
      ({ field }: { field: string }) => field,
    );
    expect(fields).toEqual(["spec.routes[0].condition", "spec.routes[0].responseClasses[0]", "spec.retryBudget.ttl"]);
    expect(exitCode).toBe(1);
  });

  test.for(["", " --watch --duration 3s"])(
    "the default profile of a missing Service is not healthy%s",
    async (more) => {
      const { exitCode } = await ask(`profile svc/web${more}`, (call) =>
        call.send(call.method === "Get" ? captured("endpoints-missing", "Get") : captured("profile-web", "GetProfile")),
      );
      expect(exitCode).toBe(1);
    },
  );
});

describe("policy", () => {
  const shop = (call: Call): void => call.send(captured("policy-shop", "OutboundPolicies.Get"));

  test("outbound: the rule that a request takes, or that there is none", async () => {
    const { exitCode, stdout } = await ask("policy svc/shop:80 --path /books/1", shop);
    expect(stdout).toMatch(/GET prefix \/books +← the request\n +90% to web\./);
    expect(exitCode).toBe(0);
    const missed = await ask("policy svc/shop:80 --path /other -H authorization:s3cr3t", shop);
    expect(missed).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining("No outbound route matches GET /other"),
    });
    expect(missed.stdout).not.toContain("s3cr3t");
  });

  test("inbound: the object behind each part", async () => {
    const { exitCode, stdout } = await ask("policy pod/web-0:8080", (call) =>
      call.send(captured("policy-inbound-8080", "GetPort")),
    );
    for (const kind of ["Server", "HTTPRoute", "AuthorizationPolicy", "HTTPLocalRateLimitPolicy"])
      expect(stdout).toContain(`${kind} linkerd-streams/`);
    expect(exitCode).toBe(0);
  });

  test("a call that gets no reply is unknown", async () => {
    expect((await ask("policy pod/web-0:8080", () => {})).exitCode).toBe(3);
  });
});

test.for([
  ["endpoints-web", 0, /h2 +yes +ready/],
  ["endpoints-alias", 0, /is a DNS alias for web\./],
  ["endpoints-empty", 1, /has no endpoints.*selector-matches-nothing/s],
  ["endpoints-missing", 1, /closest name is web/],
  ["endpoints-stale", 1, /≠ .* only \w{5} +in no slice.*differs from the declared objects/s],
  ["endpoints-one-replica", 0, /client-\S+ .* yes +ready/],
  ["endpoints-tenant", 3, /\? +ready.*no rights in namespace linkerd/s],
  ["profile-pod", 0, /one endpoint, with no routes/],
  ["profile-traffic", 0, /list +2 +0 +0 +0\n +rest +1 +[1-9]\d* +1 +0/],
  ["policy-books", 0, /ServiceProfile \S+ overrides this/],
  ["policy-allowed", 0, /open: prefix \/ +← the request.*✓ allows deploy\/client, by AuthorizationPolicy callers/s],
  ["policy-denied", 1, /403 on HTTPRoute linkerd-streams\/admin/],
  ["watch-scale", 1, /open, 1 endpoint.* 2 endpoints.* 0 endpoints/s],
  ["watch-restart", 0, /open, 1 endpoint.*no longer ready/s],
] as const)("the real recording %s exits %i", async ([name, exitCode, pattern]) => {
  expect(await meshdx("replay", recordingPath(name))).toEqual({
    exitCode,
    stdout: expect.stringMatching(pattern),
    stderr: "",
  });
});

test.for([
  ["endpoints 10.0.0.1:80 --destination 127.0.0.1:1", "meshdx linkerd profile 10.0.0.1:80"],
  ["endpoints deploy/web --destination 127.0.0.1:1", "is a workload"],
  ["endpoints http://me:s3cr3t@web/ --destination 127.0.0.1:1", "neither svc/NAME nor HOST"],
  ["endpoints svc/web:http --destination 127.0.0.1:1", "Give its number"],
  ["endpoints svc/web --destination 127.0.0.1:1 --replica a", "--replica needs Kubernetes"],
  ["endpoints svc/web --destination nowhere", "Write HOST:PORT"],
  ["endpoints svc/web --duration 1s", "Add --watch"],
  ["profile svc/web --path books --destination 127.0.0.1:1", "slash"],
  ["policy svc/web --destination 127.0.0.1:1", "Add --policy"],
  ["policy deploy/web:80 --policy 127.0.0.1:1", "pod/NAME:PORT"],
  ["policy pod/web-0:80 --from deploy/client --policy 127.0.0.1:1", "Leave --from out"],
])("%s is bad usage", async ([words = "", advice = ""]) => {
  const { exitCode, stdout, stderr } = await meshdx("linkerd", ...words.split(" "));
  expect({ exitCode, stdout, stderr }).toEqual({ exitCode: 2, stdout: "", stderr: expect.stringContaining(advice) });
  expect(stderr).not.toContain("s3cr3t");
});
