import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { readFromApi } from "../../src/probes/kube-api.js";

const pauses = vi.hoisted((): number[] => []);
vi.mock("node:timers/promises", () => ({
  async setTimeout(ms: number, _, { signal }) {
    pauses.push(ms);
    signal.throwIfAborted();
  },
}));
beforeEach(() => void pauses.splice(0));

type Reply = [status: number, body: object, headers?: object];

const page = (names: string[] | null, token?: string): Reply => [
  200,
  { apiVersion: "v1", kind: "PodList", metadata: { continue: token }, items: names },
];
const refusal = (code: number, headers = {}): Reply => [code, { kind: "Status", code, message: "no" }, headers];

/** The server gives each reply in turn. Asking for more than that ends the deadline. */
async function listed(replies: Reply[], paths = ["/api/v1/pods"]) {
  const urls: URL[] = [];
  const deadline = new AbortController();
  const server = createServer((request, response) => {
    const reply = replies[urls.push(new URL(request.url, "http://api")) - 1];
    if (reply) response.writeHead(reply[0], { ...reply[2] }).end(JSON.stringify(reply[1]));
    else deadline.abort();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const connection = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, headers: {} };
  const answer = await readFromApi(connection, { paths, isList: true }, deadline.signal);
  return { answer, queries: urls.map(({ searchParams }) => Object.fromEntries(searchParams)) };
}

describe("paging", () => {
  test("follows each token, past an empty page, with the same selector", async () => {
    const replies = [page(["a"], "x+/=&"), page(null, "y"), page(["b", "c"], "")];
    const { answer, queries } = await listed(replies, ["/api/v1/pods?labelSelector=app%3Dweb"]);
    expect(answer).toMatchObject({ ok: true, value: { kind: "PodList", items: ["a", "b", "c"] } });
    const first = { labelSelector: "app=web", limit: "500" };
    expect(queries).toEqual([first, { ...first, continue: "x+/=&" }, { ...first, continue: "y" }]);
  });

  test.each([
    ["its token expires", [refusal(410)], /expired between two of its pages/],
    ["its CRD is removed", [refusal(404)], /went away/],
    ["a page fails", [refusal(500)], /answered: no/],
    ["a page is not a list", [[200, {}]], /did not answer as Kubernetes/],
    ["the deadline passes", [], /cannot reach/],
  ])("a list is a gap, and never a short one, when %s", async (_, rest, detail) => {
    const { answer } = await listed([page(["a"], "x"), ...rest], ["/apis/a.io/v2/things", "/apis/a.io/v1/things"]);
    expect(answer).toMatchObject({ ok: false, detail: expect.stringMatching(detail) });
  });
});

describe("after a 429", () => {
  test("the same page is asked for again", async () => {
    const { answer, queries } = await listed([page(["a"], "x"), refusal(429), page(["b"])]);
    expect(answer).toMatchObject({ value: { items: ["a", "b"] } });
    expect(queries.map((query) => query.continue)).toEqual([undefined, "x", "x"]);
  });

  test("it waits as long as it is asked to, up to a minute, or else twice as long each time", async () => {
    const asked = [undefined, "soon", "7", "0", "3600"].map((after) => refusal(429, after && { "retry-after": after }));
    await listed([...asked, page([])]);
    const shares = [250, 500, 7000, 2000, 60_000].map((least, index) => pauses[index] / least);
    expect(shares.filter((share) => !(share >= 1 && share <= 1.25))).toEqual([]);
  });

  test("an API server that never relents gives a gap", async () => {
    expect((await listed([refusal(429), refusal(429)])).answer.ok).toBe(false);
  });
});
