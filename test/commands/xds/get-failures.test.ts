import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { status } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { TYPES } from "../../peers/support/resources.js";
import { anyField, field } from "../../support/envoy-registry.js";
import { expectFailure, reportOf, run, scratchFile } from "../../support/local-cluster-run.js";
import { selfSigned } from "../../support/local-cluster-tls.js";
import { answering, startXdsServer } from "../../support/xds-server.js";
import { edsCluster, endpoints, shop } from "../../support/xds-shop.js";

// Servers that hang, close, flood or send nonsense. None may give "healthy", a crash, or an endless wait.

const get = ({ address }, ...args) =>
  run(["xds", "get", "--xds", address, "--node-id", "edge", "--timeout", "1m", ...args]);
/** For a test that waits for silence to be called. */
const BRIEFLY = ["--timeout", "8s"];

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { address: `127.0.0.1:${server.address().port}` };
}

const ignoring = (socket) => socket.on("error", () => {}).resume();

function flood({ call }, next) {
  const pour = () => {
    while (!call.cancelled && call.write(next()));
  };
  call.on("drain", () => setImmediate(pour));
  pour();
}

test("nothing listens", async () => {
  const closed = createServer();
  const server = await listening(closed);
  closed.close();
  expectFailure(await get(server), 3, /Cannot connect to 127/, /server is up.*--tls/);
  expectFailure(await get(server, "--watch"), 3, /Cannot connect to 127/, /server is up/);
});

test.each([
  [[], /did not answer in/],
  [["--tls"], /did not finish a TLS handshake/],
  [["--protocol", "rest"], /sent nothing in/],
])("a port that stays mute, with %j", async (flags, cause) => {
  expectFailure(await get(await listening(createServer(ignoring)), ...BRIEFLY, ...flags), 3, cause, /Check/);
});

test("a stream that stays mute", async () => {
  expectFailure(
    await get(await startXdsServer(() => {}), ...BRIEFLY),
    3,
    /was asked, and sent nothing/,
    /node that it does not know/,
  );
});

test("one type that is never answered is unknown, and the others are shown", async () => {
  const answer = answering(shop());
  const outcome = await get(
    await startXdsServer((request, stream) => request.type === "eds" || answer(request, stream)),
    ...BRIEFLY,
    "-o",
    "json",
  );
  expect(reportOf(outcome)).toMatchObject({
    findings: [],
    unknowns: [{ what: "eds web and api" }],
    versions: { rds: "1" },
  });
  expect(outcome.exitCode).toBe(3);
});

test("a stream that closes half-way is resumed from the versions that are held", async () => {
  const answer = answering(shop());
  const server = await startXdsServer((request, stream) => {
    if (stream.index === 0 && request.type === "eds") stream.fail(status.UNAVAILABLE, "going away");
    else if (request.response_nonce || !request.version_info) answer(request, stream);
  });
  const outcome = await get(server, "eds", "-o", "json");
  expect(reportOf(outcome).resources).toHaveLength(2);
  expect(server.requests.filter(({ node }) => node)[1]).toEqual({
    type_url: TYPES.cds,
    version_info: "1",
    node: expect.anything(),
  });
  expect(outcome.exitCode).toBe(0);
});

test("a stream that always closes half-way gives no result", async () => {
  const server = await startXdsServer(({ type, response_nonce }, stream) => {
    if (type === "eds") stream.call.end();
    else if (!response_nonce) stream.push(type, [edsCluster("web")]);
  });
  expectFailure(await get(server, "eds"), 3, /ended the stream\.$/, /server is up/);
  expect(server.streams).toHaveLength(4);
});

test("a refusal is not asked again, and its text stays text", async () => {
  const server = await startXdsServer((_, stream) =>
    stream.fail(status.UNAUTHENTICATED, "bad \x1b[2J Bearer abcdefgh"),
  );
  expectFailure(await get(server), 3, /Unauthenticated: bad \\u001b\[2J Bearer \[redacted\]/, /--token-file/);
  expect(server.streams).toHaveLength(1);
});

test("a server without the per-type services", async () => {
  expectFailure(await get(await startXdsServer(() => {}), "--per-type"), 3, /Unimplemented/, /--per-type/);
});

test("a flood of pushes ends as soon as every answer is in", async () => {
  const server = await startXdsServer((request, stream) => {
    if (request.node) flood(stream, () => stream.bytesOf("eds", { resources: [endpoints("web", 1)] }));
  });
  expect(reportOf(await get(server, "eds", "web", "--timeout", "1h", "-o", "json")).resources).toEqual([
    endpoints("web", 1),
  ]);
});

test("a flood that never brings what was asked for does not draw the wait out", async () => {
  const server = await startXdsServer((request, stream) => {
    const bytes = stream.bytesOf("eds", { resources: [endpoints("other", 1)] });
    if (request.node) flood(stream, () => bytes);
  });
  expect(reportOf(await get(server, "eds", "web", ...BRIEFLY, "-o", "json"))).toMatchObject({
    resources: [],
    missing: [{ name: "web" }],
  });
});

test("a response past the limit is refused", async () => {
  const server = await startXdsServer((request, { call }) => request.node && call.write(Buffer.alloc(65 * 2 ** 20)));
  expectFailure(await get(server), 3, /over the limit of 64 MiB/, /by name/);
});

test("bytes that are no response", async () => {
  const server = await startXdsServer((_, { call }) => call.write(Buffer.from("<html>hello</html>")));
  expectFailure(await get(server), 3, /sent 18 bytes that are no xDS response/, /--protocol/);
});

test.each([
  ["undecodable", anyField(2, TYPES.cds, field(1, Buffer.of(0xff))), /3 bytes are no Cluster: a string is not UTF-8/],
  ["of another type", anyField(2, TYPES.lds, ""), /it holds a envoy.config.listener.v3.Listener/],
])("a resource that is %s costs the whole response", async (_, resource, message) => {
  const server = await startXdsServer(({ node }, { call, bytesOf }) => {
    if (node) call.write(Buffer.concat([bytesOf("cds", { resources: [edsCluster("web")] }), resource]));
  });
  const outcome = await get(server, "cds", "-o", "json");
  expect(reportOf(outcome).findings).toMatchObject([{ axis: "nack", message: expect.stringMatching(message) }]);
  expect(outcome.exitCode).toBe(1);
});

test.each([
  [200, "<html>", /6 bytes that are no xDS response: it is not JSON/],
  [200, '{"status": "ok"}', /no xDS response/],
  [403, "go away", /with HTTP 403: go away/],
  [404, "", /with HTTP 404/],
])("a REST server that answers %i %s", async (code, body, cause) => {
  const server = await listening(createHttpServer((_, response) => response.writeHead(code).end(body)));
  expectFailure(await get(server, "--protocol", "rest"), 3, cause, /Check/);
});

test("each TLS mistake is named", async () => {
  const pair = selfSigned("cp");
  const secure = await listening(createTlsServer({ ...pair, ALPNProtocols: ["h2"] }, ignoring));
  const ca = ["--ca", scratchFile("ca.pem", pair.cert)];
  expectFailure(await get(secure, "--tls"), 3, /certificate from an unknown root/, /--ca/);
  expectFailure(
    await get(secure, ...ca, "--server-name", "other"),
    3,
    /another name: IP Address:127.0.0.1/,
    /--server-name/,
  );
  expectFailure(await get(secure), 3, /with plaintext HTTP\/2/, /--tls/);
  expectFailure(await get(await startXdsServer(() => {}), ...ca), 3, /does not speak TLS/, /Leave out/);
});
