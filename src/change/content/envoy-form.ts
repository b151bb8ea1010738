import type { Assignment } from "../../evidence/envoy/messages.js";
import type { Resource, XdsType } from "../../evidence/envoy/resources.js";
import { groupBy, isRecord } from "../../support/collections.js";
import { canonical, HIDDEN, type IsUnordered } from "./canonical.js";

// The form in which Envoy's resources are compared.

const ANYWHERE = /^(virtual_hosts|filter_chains|match_subject_alt_names|match_typed_subject_alt_names)$/;
/** Elsewhere these names are lists whose order counts, such as an aggregate's clusters or a JWT filter's rules. */
const UNDER: Record<string, RegExp> = {
  virtual_hosts: /^domains$/,
  load_assignment: /^endpoints$/,
  endpoints: /^lb_endpoints$/,
  weighted_clusters: /^clusters$/,
  filter_chain_match: /./,
  match: /^(headers|query_parameters)$/,
  retry_policy: /^retriable_status_codes$/,
  and_rules: /^rules$/,
  or_rules: /^rules$/,
  and_ids: /^ids$/,
  or_ids: /^ids$/,
  istio: /^services$/,
};
const isUnordered: IsUnordered = (key, parent) =>
  ANYWHERE.test(key) ||
  key === "permissions" ||
  key === "principals" ||
  (Object.hasOwn(UNDER, parent) && UNDER[parent]?.test(key) === true);

const CERTIFICATE = /^(certificate_chain|trusted_ca|crl|ocsp_staple|private_key)$/;
/** The other marks tell how a message was read, or what was asked, and differ between the wire and a dump. */
const KEPT_MARK = /^@(type|invalid|undecodable|size)$/;

function withoutIncidentals(key: string, value: unknown): unknown {
  if (key.startsWith("@") && !KEPT_MARK.test(key)) return undefined;
  if (key === "@size") return HIDDEN;
  const isInline = CERTIFICATE.test(key) && isRecord(value) && (value.inline_bytes ?? value.inline_string);
  return isInline ? { inline_string: "(its content)" } : value;
}

export interface EndpointCounts {
  /** By health, and then by all else that tells endpoints apart and outlasts a restart. */
  counts: Record<string, Record<string, number>>;
  policy?: object;
}

const USUAL_OVERPROVISIONING = 140;

function countsOf({ endpoints = [], policy = {} }: Assignment): EndpointCounts {
  const all = endpoints.flatMap(({ lb_endpoints = [], priority }) =>
    lb_endpoints.map(({ endpoint, health_status = "UNKNOWN", load_balancing_weight: weight = 1, metadata }) => {
      const { istio, ...others } = metadata?.filter_metadata ?? {};
      const workload = isRecord(istio) ? String(istio.workload ?? "").split(";")[0] : undefined;
      const kind = [
        workload,
        `port ${endpoint?.address?.socket_address?.port_value ?? "none"}`,
        weight !== 1 && `weight ${weight}`,
        // istiod sets priorities by the zone that each pod happens to be in.
        priority && !istio && `priority ${priority}`,
        ...Object.values(canonical(others)).flatMap((labels) =>
          Object.entries(labels ?? {}).map(([name, value]) => `${name}=${JSON.stringify(value)}`),
        ),
      ];
      // Envoy uses an endpoint of unknown health, and lists it as healthy.
      const health = health_status === "UNKNOWN" ? "healthy" : String(health_status).toLowerCase();
      return { health, kind: kind.filter(Boolean).join(", ").replaceAll('"', "") };
    }),
  );
  const counts = [...groupBy(all, ({ health }) => health)].map(([health, members]) => [
    health,
    Object.fromEntries([...groupBy(members, ({ kind }) => kind)].map(([kind, { length }]) => [kind, length])),
  ]);
  const { drop_overloads, overprovisioning_factor: factor = USUAL_OVERPROVISIONING } = policy;
  const isUsual = !drop_overloads && factor === USUAL_OVERPROVISIONING;
  return {
    counts: Object.fromEntries(counts),
    policy: isUsual ? undefined : { drop_overloads, overprovisioning_factor: factor },
  };
}

/** `rewrite` edits its JSON text, to take addresses out. */
export function comparedForm(type: XdsType, body: Resource["body"], rewrite = (json: string) => json): object {
  if (type === "eds") return canonical(countsOf(body as Assignment));
  return canonical(JSON.parse(rewrite(JSON.stringify(body, withoutIncidentals))), isUnordered);
}
