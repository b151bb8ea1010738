import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../live/run.js";
import { scratchFolder, startChild } from "./child.js";
import { ENVOY } from "./paths.js";
import { ADS, loadAssignment, loopback, type Resource, typeUrl } from "./resources.js";
import { startScriptedServer } from "./server.js";

export const NODE_ID = "peer";

const FLAGS = [
  ...["--concurrency", "1", "--disable-hot-restart", "--log-level", "warn"],
  ...["--drain-time-s", "0", "--drain-strategy", "immediate", "--file-flush-interval-msec", "20"],
];

/** Takes listeners and clusters over plaintext ADS from a loopback port, through the static cluster `xds`. */
export function adsBootstrap(port: number, apiType: "GRPC" | "DELTA_GRPC" = "GRPC"): Resource {
  const options = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions";
  const http2 = { "@type": typeUrl(options), explicit_http_config: { http2_protocol_options: {} } };
  const grpc_services = [{ envoy_grpc: { cluster_name: "xds" } }];
  return {
    node: { id: NODE_ID, cluster: "peers" },
    dynamic_resources: {
      ads_config: {
        api_type: apiType,
        transport_api_version: "V3",
        set_node_on_first_message_only: true,
        grpc_services,
      },
      cds_config: ADS,
      lds_config: ADS,
    },
    static_resources: {
      clusters: [
        {
          name: "xds",
          type: "STATIC",
          load_assignment: loadAssignment("xds", port),
          typed_extension_protocol_options: { [options]: http2 },
        },
      ],
    },
  };
}

/** Runs Envoy until its admin answers. The bootstrap's `admin` is replaced by one on a free loopback port. */
export async function startEnvoy(bootstrap: Resource, flags: string[] = []) {
  const folder = scratchFolder();
  const bootstrapFile = join(folder.path, "bootstrap.json");
  const addressFile = join(folder.path, "admin-address");
  writeFileSync(bootstrapFile, JSON.stringify({ ...bootstrap, admin: { address: loopback(0) } }));
  const child = startChild(ENVOY, ["-c", bootstrapFile, "--admin-address-path", addressFile, ...FLAGS, ...flags]);
  const stop = () => child.stop().then(folder.remove);

  try {
    const address = () => (existsSync(addressFile) ? readFileSync(addressFile, "utf8") : "");
    const adminAddress = await child.until("its admin listened", address);
    const admin = async (path: string) => (await fetch(`http://${adminAddress}${path}`)).text();
    const get = (path: string) => admin(path).catch(() => "");
    await child.until("its admin answered", () => get("/ready"));
    return {
      adminAddress,
      bootstrapFile,
      admin,
      log: child.stderr,
      stop,
      /** Waits until the workers run and nothing warms. An ACK comes earlier than that. */
      async settled() {
        const warming = "/stats?filter=^(listener_manager.total_listeners_warming|cluster_manager.warming_clusters)$";
        const warm = async () => (await get(warming)).match(/: 0$/gm)?.length === 2;
        await child.until("it was warm", async () => (await get("/ready")).startsWith("LIVE") && warm());
      },
      /** Waits for a listener to be active, and returns the port that it is bound to. */
      listenerPort: (name: string) =>
        child.until(`listener ${name} was active`, async () => {
          const line = (await get("/listeners")).split("\n").find((text) => text.startsWith(`${name}::`));
          return Number(line?.split(":").at(-1));
        }),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** A scripted server and an Envoy that has finished starting, with no listeners and only the cluster `xds`. */
export async function startScriptedEnvoy(bootstrap = adsBootstrap, flags: string[] = []) {
  const server = await startScriptedServer();
  let envoy: Awaited<ReturnType<typeof startEnvoy>> | undefined;
  const stop = () => Promise.all([envoy?.stop(), server.stop()]);
  try {
    envoy = await startEnvoy(bootstrap(server.port), flags);
    // Envoy asks for listeners only once it has its clusters, and starts its workers only once it has both.
    await server.push("cds", []);
    await server.push("lds", []);
    await envoy.settled();
    return { ...envoy, push: server.push, requests: server.requests, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** `envoy --mode validate`, on an object or on the text of a YAML file. */
export async function validateBootstrap(bootstrap: Resource | string): Promise<{ accepted: boolean; error: string }> {
  const folder = scratchFolder();
  const isText = typeof bootstrap === "string";
  const file = join(folder.path, isText ? "bootstrap.yaml" : "bootstrap.json");
  writeFileSync(file, isText ? bootstrap : JSON.stringify(bootstrap));
  const { exitCode, stderr } = await run(ENVOY, ["--mode", "validate", "-c", file, ...FLAGS], 60_000);
  folder.remove();
  if (exitCode !== 0 && exitCode !== 1) throw new Error(`Envoy gave no verdict:\n${stderr}`);
  return { accepted: exitCode === 0, error: exitCode === 0 ? "" : stderr };
}
