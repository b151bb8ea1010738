import { referencesOf } from "../../../evidence/envoy/references.js";
import { unique, uniqueBy } from "../../../support/collections.js";
import type { ObjectRef } from "../../kube/refs.js";
import { fullName } from "../../kube/refs.js";
import { namespaceOf } from "../declared.js";
import { mentionIn } from "./mentions.js";
import type { Scene } from "./scene.js";
import { heldDump } from "./signs.js";
import type { Blame } from "./suspects.js";
import { awaitedBy } from "./unheld.js";

// istiod names a secret after its Secret, and a plugin's config after its WasmPlugin.

const SECRET = /^kubernetes(?:-gateway)?:\/\/(?:([^/]+)\/)?(.+?)(?:-cacert)?$/;
const PLUGIN = /^extensions\.istio\.io\/wasmplugin\/([^.]+)\.(.+)$/;

/** The secrets or filter configs that a rejection may be about: those that are lacking or, failing that, all. */
export function wantedIn({ signs, rejection: { type } }: Scene): string[] {
  const dump = heldDump(signs);
  const warming = (dump?.warming ?? []).flatMap((each) => (each.type === type ? [each.name] : []));
  const lacking = [...warming, ...awaitedBy(type, dump)];
  const all = (dump?.resources ?? []).flatMap(referencesOf).flatMap((each) => (each.type === type ? [each.name] : []));
  return unique(lacking.length > 0 ? lacking : all).filter((name) => type !== "sds" || SECRET.test(name));
}

export function byName(scene: Scene): Blame | undefined {
  const { signs, rejection, unheld } = scene;
  if (
    rejection.type !== "sds" &&
    (rejection.type !== "ecds" || unheld.some(({ value }) => mentionIn(rejection.text ?? "", value)))
  )
    return undefined;
  const refs = wantedIn(scene).flatMap((wanted): ObjectRef[] => {
    const [, namespace = namespaceOf(signs.pod), name] = SECRET.exec(wanted) ?? PLUGIN.exec(wanted) ?? [];
    const kind = rejection.type === "sds" ? { kind: "Secret" } : { kind: "WasmPlugin", group: "extensions.istio.io" };
    return name ? [{ ...kind, namespace, name }] : [];
  });
  const suspects = uniqueBy(refs, fullName).map((ref) => ({ ref }));
  return suspects.length > 0 ? { suspects, others: [], how: "the proxy asks for it by name" } : undefined;
}
