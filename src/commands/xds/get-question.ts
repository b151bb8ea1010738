import type { Bootstrap } from "../../evidence/envoy/messages.js";
import { type ResourceSet, splitBootstrap, XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import { peerName } from "../../evidence/query.js";
import type { Redactor } from "../../evidence/redactor.js";
import type { GetQuestion } from "../../inspect/xds/get-question.js";
import { isIstioNode } from "../../probes/xds/guard.js";
import { unique } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { suggestion } from "../../support/nearest.js";
import type { Cluster, ClusterFlags } from "../cluster.js";
import type { Host } from "../host.js";
import { checkNamespace, parseWorkload } from "../names.js";
import type { ReportFlags } from "../reporting.js";
import { strayServerFlag, type XdsSource, type XdsSourceFlags, xdsSource } from "./source.js";

export interface GetFlags extends ClusterFlags, ReportFlags, XdsSourceFlags {
  asProxy?: string;
  replica?: string;
  secrets?: boolean;
  watch?: boolean;
  /** Milliseconds. */
  duration?: number;
  meshNamespace?: string;
}

const OTHER_NAMES: Record<XdsType, string> = {
  lds: "listener",
  rds: "route",
  cds: "cluster",
  eds: "endpoint",
  sds: "secret",
  ecds: "extension",
};

function parseType(word: string): XdsType {
  const folded = word.toLowerCase();
  const type = XDS_TYPES.find((each) => [each, OTHER_NAMES[each], `${OTHER_NAMES[each]}s`].includes(folded));
  if (type) return type;
  const closest = suggestion(
    folded,
    Object.values(OTHER_NAMES).map((name) => `${name}s`),
  );
  throw new UsageError(
    `"${word}" is not a type of resource.`,
    `${closest}Write lds, rds, cds, eds, sds or ecds first, and then the names.`,
  );
}

function checkFlags(type: XdsType | undefined, names: string[], flags: GetFlags): void {
  const { watch, duration, save, output, secrets } = flags;
  if (names.includes("")) throw new UsageError("A resource's name is empty.", "Leave it out to get all of the type.");
  if (secrets && type && type !== "sds")
    throw new UsageError(
      "--secrets is for the tree, which takes no type.",
      "For secrets alone, run meshdx xds get sds.",
    );
  if (duration !== undefined && !watch) throw new UsageError("--duration is for --watch.", "Add it, or use --timeout.");
  if (watch && save !== undefined)
    throw new UsageError("--save records one look, and not a watch.", "Keep the timeline with -o json > FILE.");
  if (watch && (output === "junit" || output === "markdown" || output === "sarif"))
    throw new UsageError(`--watch has no ${output} output.`, "Use -o text, json or yaml.");
}

function checkPosing(flags: GetFlags, wantsSecrets: boolean): void {
  const stray =
    flags.xds !== undefined ? "--xds" : flags.bootstrap !== undefined ? "--bootstrap" : strayServerFlag(flags);
  if (stray)
    throw new UsageError(
      `${stray} does not go with --as-proxy, which finds istiod and copies the proxy's node.`,
      "Leave one of them out.",
    );
  if (flags.protocol === "rest") throw new UsageError("istiod does not speak REST.", "Use --protocol sotw or delta.");
  if (wantsSecrets)
    throw new UsageError(
      "istiod gives secrets only to a proxy that proves who it is, which --as-proxy does not.",
      "meshdx xds status shows the secrets that the proxy waits for.",
    );
}

function staticsOf(whole: Bootstrap, redactor: Redactor): ResourceSet {
  const { dynamic_resources: dynamic } = whole;
  // Without dynamic_resources, the bootstrap was given only for its node.
  const complete = (["lds", "cds"] as const).filter((type) => dynamic && !dynamic[`${type}_config`]);
  // Redaction writes in place, and the node is still to be sent.
  return { ...splitBootstrap(structuredClone(whole), redactor), complete };
}

export async function questionOf(
  word: string | undefined,
  typed: string[],
  flags: GetFlags,
  cluster: Cluster,
  host: Host,
): Promise<{ question: GetQuestion; source?: XdsSource }> {
  const type = word === undefined ? undefined : parseType(word);
  const names = typed.includes("*") ? [] : unique(typed);
  checkFlags(type, names, flags);
  const asked = { type, names, secrets: flags.secrets === true };
  if (flags.asProxy !== undefined) {
    checkPosing(flags, asked.secrets || type === "sds");
    const { protocol = "sotw", meshNamespace, replica } = flags;
    const asProxy = parseWorkload(flags.asProxy, checkNamespace(cluster.namespace));
    return { question: { ...asked, protocol, ads: true, asProxy, meshNamespace, replica } };
  }
  if (flags.replica !== undefined) throw new UsageError("--replica goes with --as-proxy.", "Add it, or leave it out.");
  const source = await xdsSource(flags, host);
  if (!source)
    throw new UsageError(
      "No xDS server is named.",
      "Pass --xds HOST:PORT --node-id ID, or --bootstrap FILE, or on Istio --as-proxy WORKLOAD.",
    );
  const { server, node, bootstrap } = source;
  if (!node.id)
    throw new UsageError(
      "No node is named, and a server serves each its own.",
      "Pass --node-id, as Envoy's --service-node.",
    );
  const question = {
    ...asked,
    protocol: server.protocol,
    ads: server.ads,
    direct: { address: peerName(server.peer), nodeId: node.id, isIstio: isIstioNode(node) },
    statics: bootstrap && staticsOf(bootstrap, cluster.redactor),
  };
  return { question, source };
}
