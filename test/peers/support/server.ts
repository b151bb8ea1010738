import { join } from "node:path";
import type { KeyPair } from "./certificates.js";
import { startChild } from "./child.js";
import { ROOT, SERVER } from "./paths.js";
import { type Resource, TYPES } from "./resources.js";

interface ServerOptions {
  /** Free ports by default. To restart a server, stop it and pass its ports to a new one. */
  port?: number;
  restPort?: number;
  /** The snapshot cache's ADS flag: it holds a request that does not name every resource of its type. */
  ads?: boolean;
  heartbeatMs?: number;
  tls?: KeyPair;
  /** With `tls`, requires a client certificate from this root, given as PEM. */
  clientCa?: string;
  token?: string;
}

interface LoggedRequest {
  protocol: "sotw" | "delta" | "rest";
  stream: number;
  /** The whole DiscoveryRequest or DeltaDiscoveryRequest, in snake case, with empty strings and lists. */
  request: Record<string, unknown>;
}

async function startServer(mode: "snapshot" | "scripted", { tls, ...options }: ServerOptions) {
  const child = startChild(SERVER, [mode]);
  const descriptors = join(ROOT, "schema/generated/envoy.binpb.gz");
  child.stdin.write(JSON.stringify({ ...options, tls: tls && { cert: tls.cert, key: tls.key }, descriptors }));
  await child.until("it listened", () => child.stdout().endsWith("\n"));
  const { port, restPort, controlPort } = JSON.parse(child.stdout());

  async function command(name: string, body: object) {
    const response = await fetch(`http://127.0.0.1:${controlPort}/${name}`, {
      method: "POST",
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${name}: ${await response.text()}`);
    return response.json();
  }
  const server = {
    port,
    address: `127.0.0.1:${port}`,
    requests: (): Promise<LoggedRequest[]> => command("requests", {}),
    async stop() {
      child.stdin.end();
      await child.exited;
    },
  };
  return { server, restPort, command };
}

/** go-control-plane's snapshot cache behind ADS, the per-type services and the REST gateway. */
export async function startSnapshotServer(options: ServerOptions = {}) {
  const { server, restPort, command } = await startServer("snapshot", options);
  return {
    ...server,
    restPort,
    restAddress: `127.0.0.1:${restPort}`,
    /** Replaces all of a node's resources. `ttlMs` is by resource name. */
    setSnapshot: (node: string, version: string, resources: Resource[], ttlMs: Record<string, number> = {}) =>
      command("snapshot", { node, version, resources, ttlMs }),
    /** Istio-shaped mTLS clusters with `endpoints` endpoints each, a route table and a listener. */
    setLargeSnapshot: (node: string, version: string, large: { clusters: number; endpoints: number }) =>
      command("snapshot", { node, version, large }),
  };
}

/** A state-of-the-world ADS server that sends nothing but what `push` is given. */
export async function startScriptedServer(options: Pick<ServerOptions, "port" | "tls" | "clientCa" | "token"> = {}) {
  const { server, command } = await startServer("scripted", options);
  return {
    ...server,
    /** Waits for the client to subscribe, sends, and returns its ACK or NACK. "@type" defaults to that of `type`. */
    push(
      type: keyof typeof TYPES,
      resources: Resource[],
      timeoutMs = 20_000,
    ): Promise<{ accepted: boolean; error: string }> {
      const wildcard = type === "lds" || type === "cds";
      const names = resources.flatMap(
        ({ name, cluster_name, clusterName }) => name || cluster_name || clusterName || [],
      );
      return command("push", {
        type: TYPES[type],
        resources: resources.map((resource) => ({ "@type": TYPES[type], ...resource })),
        names: wildcard ? [] : names,
        timeoutMs,
      });
    },
  };
}
