import { readFileSync } from "node:fs";
import { fromBinary } from "@bufbuild/protobuf";
import { Server, ServerCredentials, type ServerWritableStream } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test } from "vitest";
import { type CertifyRequest, CertifyRequestSchema } from "../../../schema/generated/identity_pb.js";
import type { StreamCapture } from "../../../src/evidence/query.js";
import { parseRecording } from "../../../src/evidence/recording.js";
import type { IdentityChange } from "../../../src/inspect/identity-timeline.js";
import { GRPC_CODES } from "../../../src/support/grpc-codes.js";
import { jsonLines, recordedText, start } from "./tap-process.js";
import { scratchFile } from "./tap-server.js";

const pathOf = (name: string): string => `test/recordings/identity/${name}.json`;
const claims = { sub: "system:serviceaccount:shop:web", aud: ["identity.l5d.io"], exp: 1 };
const SIGNATURE = "made-up-signature-0123456789";
const TOKEN = [
  ...[{ alg: "RS256" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")),
  SIGNATURE,
].join(".");

function captured(name: string): StreamCapture {
  const [entry] = parseRecording(readFileSync(pathOf(name), "utf8"), name).entries.values();
  const kept = entry?.read();
  return (kept?.ok && kept.value) as StreamCapture;
}

/** An identity service on loopback. An answer without an end leaves the call hanging. */
async function identityService(answer: (request: CertifyRequest) => StreamCapture): Promise<string> {
  const server = new Server();
  const same = (bytes: Buffer): Buffer => bytes;
  const handle = (call: ServerWritableStream<Buffer, Buffer>): void => {
    const { frames, end } = answer(fromBinary(CertifyRequestSchema, call.request));
    for (const frame of frames) call.write(Buffer.from(frame, "base64"));
    if (end?.code === "OK") call.end();
    else if (end) call.emit("error", { code: GRPC_CODES.indexOf(end.code), details: end.message });
  };
  server.register("/io.linkerd.proxy.identity.Identity/Certify", handle, same, same, "serverStream");
  onTestFinished(() => server.forceShutdown());
  const port = await new Promise((resolve) =>
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
  );
  return `127.0.0.1:${port}`;
}

async function certify(answer: (request: CertifyRequest) => StreamCapture, more: string[] = [], token = TOKEN) {
  const args = ["--identity", await identityService(answer), "--certify", "--token-file", scratchFile("token", token)];
  return start(["linkerd", "identity", ...args, ...more]).done;
}

describe("--certify against a server that sends captured answers", { timeout: 30_000 }, () => {
  test("sends the bare token once, for the identity that it claims", async () => {
    const requests: CertifyRequest[] = [];
    const answer = (request: CertifyRequest): StreamCapture => {
      requests.push(request);
      return captured("wrong-audience");
    };
    const { exitCode, stdout } = await certify(answer, [], `\ufeff${TOKEN}\r\n`);
    expect(requests.map(({ identity, token }) => [identity, Buffer.from(token).toString()])).toEqual([
      ["web.shop.serviceaccount.identity.linkerd.cluster.local", TOKEN],
    ]);
    expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: expect.stringContaining("it expired at 1970") });
  });

  test("a real chain for another key and name is not valid", async () => {
    const { exitCode, stdout } = await certify(() => captured("direct"));
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/✗ +key[\s\S]*✗ +name[\s\S]*\? +trust/);
  });

  test.each<[string, StreamCapture]>([
    ["a hung call", { frames: [] }],
    ["OK without a certificate", { frames: [], end: { code: "OK", message: "" } }],
    ["another kind of server", { frames: [], end: { code: "Unimplemented", message: "" } }],
    [
      "a cut certificate",
      { frames: [captured("direct").frames[0]?.slice(0, 200) ?? ""], end: { code: "OK", message: "" } },
    ],
  ])("cannot tell after %s", async (_, answer) => {
    expect((await certify(() => answer, ["--timeout", "6s"])).exitCode).toBe(3);
  });

  // grpc-js words its own failures like the last of these, which therefore becomes a gap and not a status.
  test.each([`bad token "${TOKEN}"`, `bad token ...${SIGNATURE.slice(0, 20)}...`, `Stream refused ${TOKEN}`])(
    "never shows or saves a token that the server repeats (%#)",
    async (message) => {
      const saved = scratchFile("saved.json");
      const { stdout, stderr } = await certify(
        () => ({ frames: [], end: { code: "Internal", message } }),
        ["--save", saved],
      );
      expect(stdout).toContain("[token]");
      expect(stdout + stderr + recordedText(saved)).not.toMatch(/made-up-signature|eyJ|PRIVATE KEY/);
    },
  );

  test.each([
    ["", "is empty"],
    [`token: ${TOKEN}`, "other than one token"],
    [Buffer.from(TOKEN).toString("base64"), "still in base64"],
    ["opaque", "does not name a ServiceAccount"],
  ])("refuses a bad token file without sending or quoting it (%#)", async (token, message) => {
    const { exitCode, stderr } = await certify(() => expect.unreachable(), [], token);
    expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining(message) });
    expect(stderr).not.toContain(SIGNATURE);
  });

  test("the help says that it issues a certificate", async () => {
    expect((await start(["linkerd", "identity", "--help"]).done).stdout).toMatch(/issues a real\s+certificate/);
  });
});

describe("recordings of a real mesh", { timeout: 30_000 }, () => {
  test.each([
    ["namespace", 0, /TRUST ANCHOR[\s\S]*ISSUER[\s\S]*web\.linkerd-tapped .* match/],
    ["tenant", 0, /Not checked: control-plane/],
    ["certified", 0, /issued a valid chain/],
    ["direct", 0, /issued a valid chain/],
    ["unverified", 3, /could not be verified[\s\S]*--trust-anchors/],
    ["able-to-sign", 0, /its issuer is in date/],
    ["wrong-audience", 1, /its audience is other/],
    ["not-a-jwt", 1, /not a JSON Web Token/],
    ["account-deleted", 1, /has been deleted/],
    ["dotted-account", 1, /no DNS label/],
    ["wrong-identity", 1, /--name web\.linkerd-tapped/],
    ["issuer-expired", 1, /out of date[\s\S]*error\[linkerd\/issuer-expiry\]/],
    ["issuer-expired-direct", 1, /out of date/],
  ])("%s exits %i", async (name, exitCode, text) => {
    expect(await start(["replay", pathOf(name)]).done).toMatchObject({ exitCode, stdout: expect.stringMatching(text) });
  });

  test("a watch shows the issuer expire and come back", async () => {
    const { exitCode, stdout } = await start(["replay", pathOf("watch"), "-o", "json"]).done;
    const findings = jsonLines<IdentityChange>(stdout).filter(({ type }) => type === "finding");
    expect(findings.map(({ change, verdict }) => `${change} ${verdict}`)).toEqual([
      "added healthy",
      "changed unhealthy",
      "removed healthy",
    ]);
    expect(exitCode).toBe(0);
  });
});
