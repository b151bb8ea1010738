import { shell } from "./lab.js";

const REJECTION = /^.*ACK ERROR (\S+) .*$/gm;
/** istiod names a connection's peer as it ends. A port-forward arrives from loopback, and a real proxy never does. */
const FORWARDED = /ADS: "(?:127\.0\.0\.1|\[::1\]):\d+" (\S+) terminated/g;
const COUNTED = /^pilot_total_xds_rejects\{.*\} (\S+)$/gm;

interface Replica {
  restartsBefore: number;
  restarts: number;
  countedBefore: number;
  counted: number;
  /** Each logged line, with the ID of the connection that it is about. */
  rejections: Map<string, string>;
  forwarded: Set<string>;
}

const kubectl = (...args: string[]): Promise<string> =>
  shell("inspect istiod", 'kubectl -n istio-system "$@"', ...args);

async function countedRejections(pod: string): Promise<number> {
  const metrics = await kubectl("get", "--raw", `/api/v1/namespaces/istio-system/pods/${pod}:15014/proxy/metrics`);
  return [...metrics.matchAll(COUNTED)].reduce((sum, [, value]) => sum + Number(value), 0);
}

/** What has happened to every istiod pod since the start, those that are gone included. */
export class IstiodWatch {
  private readonly since = new Date().toISOString();
  private readonly replicas = new Map<string, Replica>();

  static async start(): Promise<IstiodWatch> {
    const watch = new IstiodWatch();
    await watch.sample();
    for (const replica of watch.replicas.values()) {
      replica.restartsBefore = replica.restarts;
      replica.countedBefore = replica.counted;
    }
    return watch;
  }

  async sample(): Promise<void> {
    const { items } = JSON.parse(await kubectl("get", "pods", "-l", "app=istiod", "-o", "json"));
    for (const { metadata, status } of items) {
      const [container] = status.containerStatuses ?? [];
      if (!container || metadata.deletionTimestamp) continue;
      const replica = this.replica(metadata.name);
      replica.restarts = container.restartCount;
      if (!container.ready) continue;
      // The count comes first, so that the log holds every rejection in it.
      const counted = await countedRejections(metadata.name);
      const log = await kubectl("logs", metadata.name, `--since-time=${this.since}`);
      replica.counted = counted;
      for (const [line, connection = ""] of log.matchAll(REJECTION)) replica.rejections.set(line, connection);
      for (const [, connection = ""] of log.matchAll(FORWARDED)) replica.forwarded.add(connection);
    }
  }

  restarted(): string[] {
    return [...this.replicas].filter(([, each]) => each.restarts > each.restartsBefore).map(([pod]) => pod);
  }

  strayRejections(): string[] {
    return [...this.replicas].flatMap(([pod, { rejections, forwarded, counted, countedBefore }]) => {
      const ours = [...rejections].filter(([, connection]) => forwarded.has(connection));
      const unlogged = counted - countedBefore - rejections.size;
      return [
        ...ours.map(([line]) => `${pod} logged: ${line}`),
        ...(unlogged > 0 ? [`${pod} counted ${unlogged} rejections that its log does not account for`] : []),
      ];
    });
  }

  private replica(pod: string): Replica {
    const replica = this.replicas.get(pod) ?? {
      restartsBefore: 0,
      restarts: 0,
      countedBefore: 0,
      counted: 0,
      rejections: new Map(),
      forwarded: new Set(),
    };
    this.replicas.set(pod, replica);
    return replica;
  }
}
