import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { type DescMethod, fromBinary, type MessageShape } from "@bufbuild/protobuf";
import { Server, ServerCredentials, type ServerWritableStream, status } from "@grpc/grpc-js";
import { Destination } from "../../schema/generated/destination_pb.js";
import { Identity } from "../../schema/generated/identity_pb.js";
import { InboundServerPolicies } from "../../schema/generated/inbound_pb.js";
import { OutboundPolicies } from "../../schema/generated/outbound_pb.js";
import type { StreamCapture } from "../../src/evidence/query.js";
import { GRPC_CODES } from "../../src/support/grpc-codes.js";

// The servers at the far end of a port-forward.

export interface PodServer {
  port: number;
  close(): void;
}

/** A method, and how a recording's key names a request to it. */
function api<M extends DescMethod>(method: M, subject: (request: MessageShape<M["input"]>) => string) {
  const subjectOf = (bytes: Buffer) => subject(fromBinary(method.input, bytes) as MessageShape<M["input"]>);
  return { method, subjectOf };
}

const APIS = [
  api(Destination.method.get, ({ path, contextToken }) => `${path} ${contextToken}`),
  api(Destination.method.getProfile, ({ path, contextToken }) => `${path} ${contextToken}`),
  api(Identity.method.certify, ({ identity }) => identity || "empty"),
  api(InboundServerPolicies.method.getPort, ({ workload, port }) => {
    const { ns, pod } = JSON.parse(workload);
    return `${ns}/${pod}:${port}`;
  }),
  api(OutboundPolicies.method.get, ({ target, sourceWorkload }) => {
    if (target.case !== "addr") return `${target.value} ${sourceWorkload}`;
    const ip = [24, 16, 8, 0].map((shift) => (Number(target.value.ip?.ip.value) >>> shift) & 0xff).join(".");
    return `${ip}:${target.value.port} ${sourceWorkload}`;
  }),
];

/** `answer` is given "Service.Method subject". A capture without an end leaves the stream open, as it was. */
export async function grpcServer(answer: (call: string) => StreamCapture): Promise<PodServer> {
  const server = new Server();
  const same = (bytes: Buffer) => bytes;
  for (const { method, subjectOf } of APIS) {
    const serve = (call: ServerWritableStream<Buffer, Buffer>) => {
      const { frames, end } = answer(`${method.parent.name}.${method.name} ${subjectOf(call.request)}`);
      for (const frame of frames) call.write(Buffer.from(frame, "base64"));
      if (!end) return;
      const code = GRPC_CODES.indexOf(end.code);
      if (code === status.OK) call.end();
      else call.emit("error", { code, details: end.message });
    };
    server.register(`/${method.parent.typeName}/${method.name}`, serve, same, same, "serverStream");
  }
  const port = await promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
  return { port, close: () => server.forceShutdown() };
}

export async function metricsServer(answer: () => string | undefined): Promise<PodServer> {
  const server = createServer((request, response) => {
    const text = request.url === "/metrics" ? answer() : undefined;
    if (text === undefined) return void response.writeHead(404).end();
    // A recording drops the families by which a page is recognised, unless a rule reads them.
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(`go_goroutines 1\n${text}\n`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
