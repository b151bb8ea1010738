import { optional } from "../../evidence/attempt.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import type { Evidence } from "../../evidence/evidence.js";
import { Config } from "../../mesh/envoy/config.js";
import type { Refusal } from "../../mesh/envoy/refusals.js";
import { dumpOf, servedOf } from "../../mesh/envoy/sync.js";
import { type Flaw, lint } from "./lint.js";

/** Why Envoy would reject the resources of a refusal, as they are served or as its dump quotes them. */
export function reasonsFor({ type, names }: Refusal, proxy: PlainEnvoy, evidence: Evidence): Flaw[] {
  const dump = dumpOf(proxy, evidence);
  const served = optional(() => servedOf(proxy, evidence));
  const quoted = dump.rejections.flatMap(({ resource }) => resource ?? []);
  const sent = served?.resources ?? quoted;
  const suspects = sent.filter((each) => each.type === type && (names.length === 0 || names.includes(each.name)));
  const others = dump.resources.filter((each) => each.isStatic || (!served && each.type !== type));
  const config = new Config({ resources: [...sent, ...others], complete: served?.complete ?? [] });
  return lint(config, suspects).filter(({ draft }) => draft.effect === "rejected");
}
