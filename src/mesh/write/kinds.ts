import { groupIn } from "../../evidence/manifest.js";
import { indexedBy } from "../../support/collections.js";
import { editDistance, isSlipFor } from "../../support/nearest.js";
import { BUILT_IN_KINDS } from "./built-in.js";
import { eitherOf, rightName } from "./corrections.js";
import { generatedKinds } from "./generated-kinds.js";
import type { Kind } from "./kind.js";
import { linkerdKinds } from "./linkerd/kinds.js";
import type { Place } from "./place.js";
import type { Shape } from "./shape.js";

const MESH_GROUP = /(^|\.)(linkerd|istio)\.io$/;

let known: Kind[] | undefined;

function allKinds(): Kind[] {
  known ??= [...BUILT_IN_KINDS, ...linkerdKinds(), ...generatedKinds()];
  return known;
}

const kindsNamed = indexedBy(({ kind }: Kind) => [kind]);

const apiVersionOf = ({ group }: Kind, version: string): string => (group ? `${group}/${version}` : version);

/** Where a group is misspelt, left out, or another of the same mesh's. Other projects have kinds of the same names. */
function meantIn(group: string, namesakes: readonly Kind[]): Kind | undefined {
  const exact = namesakes.find((each) => each.group === group);
  if (exact) return exact;
  const mesh = MESH_GROUP.exec(group)?.[2];
  const groups = allKinds().map((each) => each.group);
  const candidates = namesakes.filter((each) => {
    if (group === "" || (group === "extensions" && each.group === "apps")) return true;
    return mesh ? each.group.endsWith(`${mesh}.io`) && groups.includes(group) : isSlipFor(group, each.group, groups);
  });
  return candidates[0] ?? namesakes.find((each) => isSlipFor(group, each.group, groups));
}

/** The kind that an object is, or was meant to be, with its shape. A wrong apiVersion or kind is a fault of `root`. */
export function kindOf(root: Place): { kind: Kind; shape: Shape } | undefined {
  const [apiVersion, name] = [root.at("apiVersion").text ?? "", root.at("kind").text ?? ""];
  const group = groupIn({ apiVersion }) || (apiVersion.includes(".") ? apiVersion : "");
  const version = apiVersion.slice(apiVersion.indexOf("/") + 1);
  const namesakes = kindsNamed(allKinds(), name);
  let kind = meantIn(group.toLowerCase(), namesakes);
  if (!kind) {
    // A kind that is only unknown here may be a newer release's, so it is left to the cluster.
    const siblings = allKinds().filter((each) => each.group === group && (MESH_GROUP.test(group) || !each.isContext));
    const meant =
      rightName(
        name,
        siblings.map((each) => each.kind),
      ) ?? "";
    kind = siblings.find((each) => each.kind === meant && editDistance(name.toLowerCase(), meant.toLowerCase()) <= 2);
    if (!kind) return undefined;
    root.at("kind").mustBe(`a kind that ${group || "the core group"} has`, kind.kind, "version");
  }
  const versions = Object.keys(kind.shapes);
  const served = versions.includes(version) ? version : (versions[0] ?? "");
  if (apiVersionOf(kind, served) !== apiVersion) {
    const expected = `${eitherOf(versions.map((each) => apiVersionOf(kind, each)))} for ${kind.kind}`;
    root.at("apiVersion").mustBe(expected, apiVersionOf(kind, served), "version");
  }
  const shape = kind.shapes[served];
  return shape && { kind, shape };
}
