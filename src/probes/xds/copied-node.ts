import { parseAdminJson } from "../../evidence/envoy/admin.js";
import { type Node, unpack } from "../../evidence/envoy/messages.js";
import { normalize } from "../../evidence/envoy/normalize.js";
import type { Peer } from "../../evidence/query.js";
import { readAdmin } from "../admin-http.js";
import type { XdsAccess } from "./link.js";

/** All of the node but its list of extensions, which is most of it and which no control plane reads. */
const FIELDS = ["id", "cluster", "metadata", "locality", "user_agent_name", "user_agent_build_version"];
const PATH = `/config_dump?mask=${FIELDS.map((field) => `bootstrap.node.${field}`).join(",")}`;

/** The node that an Envoy sends, if its admin port tells. It is not redacted, and so is only ever sent on. */
export async function copiedNode(peer: Peer, { kube, patienceMs, signal }: XdsAccess): Promise<Node | undefined> {
  const answer = await readAdmin(kube, { peer, path: PATH }, patienceMs, signal);
  try {
    const { configs = [] } = answer.ok ? normalize("envoy.admin.v3.ConfigDump", parseAdminJson(answer.value)) : {};
    const nodes = configs.map((section) => unpack(section, "envoy.admin.v3.BootstrapConfigDump")?.bootstrap?.node);
    return nodes.find((node) => node?.id);
  } catch {
    return undefined;
  }
}
