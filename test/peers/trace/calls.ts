import { once } from "node:events";
import { request as http1 } from "node:http";
import { connect as http2 } from "node:http2";
import { connect } from "node:net";
import { connect as secure } from "node:tls";
import {
  CLIENTS,
  COOKIES,
  HEADERS,
  HOSTS,
  namesOf,
  PARAMETERS,
  plainPath,
  SEGMENTS,
  SOURCES,
  VALUES,
} from "./matchers.js";

const ODD_SEGMENTS = [
  "",
  ".",
  "..",
  "%2e%2E",
  "%61pi",
  "a%2Fb",
  "a%5cb",
  "a%2f..",
  "a\\b",
  "api;v=1",
  "a=b",
  "a*",
  "a%20b",
  "%c3%a9",
  "%7Ea",
  "a|b",
  "%zz",
  "a%00",
  "a^[b]",
  "%21%40",
];

export function callTo(r, { ips, ports, tlsOdds }) {
  const [ip, port] = [r.pick(ips), r.pick(ports)];
  const odd = () => `/${r.times(1, 3, () => r.pick(r.chance(0.5) ? ODD_SEGMENTS : SEGMENTS)).join("/")}`;
  const path = r.chance(0.3) ? odd() : plainPath(r) + r.pick(["", "", "", "/"]);
  const spaceless = VALUES.filter((value) => !value.includes(" "));
  const query = r.times(0, 2, () => r.pick(PARAMETERS) + (r.chance(0.9) ? `=${r.pick(spaceless)}` : ""));
  const names = r
    .times(0, 4, () => r.pick(HEADERS))
    .filter((name, at, all) => all.indexOf(name) === at || (name === "x-env" && r.chance(0.2)));
  const isGrpc = r.chance(0.06);
  const headers = [
    ...names.map((name) => [name, r.pick(VALUES)]),
    r.maybe(0.3, () => [
      "cookie",
      r.times(1, 2, () => `${r.pick(COOKIES)}=${r.pick(["prod", "dev", '"Prod"', "7", "a+b"])}`).join("; "),
    ]),
    r.maybe(0.2, () => [
      "x-forwarded-for",
      r.times(1, 3, () => r.pick([...SOURCES, "junk"])).join(r.pick([",", ", "])),
    ]),
    r.maybe(0.15, () => ["x-forwarded-proto", r.pick(["http", "https"])]),
    r.maybe(0.6, () => ["x-cluster", r.pick(["c0", "c1", "c5", "absent"])]),
    r.maybe(0.4, () => ["x-host", r.pick(HOSTS)]),
    isGrpc && ["content-type", r.pick(["application/grpc", "application/grpc+proto", "application/grpc-web"])],
  ].filter(Boolean);
  const host = r.pick([...HOSTS, "SHOP.test", "shop.test.", ".shop.test"]);
  const client = r.maybe(0.7, () => r.pick(Object.keys(CLIENTS)));
  const tls = {
    sni: r.maybe(0.85, () => r.pick([...HOSTS, "SHOP.test"])),
    alpn: r.pick([[], ["http/1.1"], ["h2", "http/1.1"], ["http/1.1", "h2"]]),
    client,
    principals: client ? namesOf(CLIENTS[client]) : [],
  };
  return {
    ip,
    port,
    sourceIp: r.chance(0.1) ? ip : r.pick(SOURCES),
    tls: r.maybe(tlsOdds, tls),
    http2: isGrpc || r.chance(0.15),
    method: r.pick(["GET", "GET", "POST"]),
    authority: host + r.pick(["", "", "", ":8080", `:${port}`]),
    path: query.length > 0 ? `${path}?${query.join("&")}` : path,
    headers,
  };
}

function overHttp1(socket, { method, path, authority, headers }) {
  const lines = [["host", authority], ...headers, ["content-length", "0"]].flat();
  const request = http1({ method, path, headers: lines, createConnection: () => socket }).end();
  return once(request, "response").then(([response]) => ({ ...response.headers, ":status": response.statusCode }));
}

async function overHttp2(socket, { method, path, authority, headers, tls }) {
  const session = http2(`${tls ? "https" : "http"}://peer`, { createConnection: () => socket }).on("error", () => {});
  const fields = { ":method": method, ":path": path, ":authority": authority };
  for (const [name, value] of headers) fields[name] = name in fields ? [fields[name], value].flat() : value;
  const stream = session.request(fields, { endStream: true }).on("error", () => {});
  return new Promise((resolve) => stream.on("response", resolve).on("close", resolve)).finally(() => session.destroy());
}

/** Sends one call on a connection of its own. It gives the caller's address, and the answer's headers if any came. */
export async function send(call, pki) {
  const plain = connect({ host: call.ip, port: call.port, localAddress: call.sourceIp }).on("error", () => {});
  await once(plain, "connect");
  const from = `${plain.localAddress}:${plain.localPort}`;
  let [socket, { http2: speaksHttp2 }] = [plain, call];
  try {
    if (call.tls) {
      const { sni, alpn, client } = call.tls;
      socket = secure({
        socket: plain,
        servername: sni ?? "",
        ALPNProtocols: alpn,
        secureContext: pki.contexts[client ?? "none"],
        rejectUnauthorized: false,
      }).on("error", () => {});
      await once(socket, "secureConnect");
      if (socket.alpnProtocol) speaksHttp2 = socket.alpnProtocol === "h2";
    }
    return { from, answer: await (speaksHttp2 ? overHttp2 : overHttp1)(socket, call) };
  } catch {
    return { from };
  } finally {
    socket.destroy();
    plain.destroy();
  }
}
