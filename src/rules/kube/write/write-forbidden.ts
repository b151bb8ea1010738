import { DRY_RUN } from "../../../mesh/admission/hearing.js";
import { manifestRef } from "../../../mesh/admission/objections.js";
import { groupBy, unique } from "../../../support/collections.js";
import { defineRule } from "../../rule.js";
import { objectsIn } from "../broken-webhook.js";
import { verdicts } from "../write-subjects.js";

export const writeForbidden = defineRule({
  id: "kube/write-forbidden",
  axis: "write",
  stage: "server",
  views: ["declared"],
  page: {
    title: "You may not write the object",
    cause:
      "The API server refused the dry run on your own rights, as it would refuse `kubectl apply`. That says nothing against the file, so it is a warning, and a read-only account can validate in CI. The object is still judged, by the mesh's validator over a port-forward or else locally.",
    fix: "Ask for get, create and patch on the resource, or test with --as the account that applies it. Where that account is the one in use, pass --fail-on warning. Where it is meant to be read-only, pass --ignore write-forbidden.",
  },
  subjects: verdicts,
  check({ all }) {
    const refused = all.flatMap(({ manifest, run, place }) =>
      run?.refusal === "forbidden" && place ? [{ manifest, run, place }] : [],
    );
    return [...groupBy(refused, ({ place }) => place.namespace).values()].map((group) => {
      const [{ manifest, run, place }] = group;
      // Without the object's name, the same right reads the same for each of them.
      const texts = group.flatMap((each) =>
        each.run.remarks.map(({ text }) => text.replace(/^.*? is forbidden: /, "")),
      );
      return {
        culprit: manifestRef(manifest),
        effect: "later",
        message: `You may not apply ${objectsIn(group.map((each) => each.manifest))}: kubectl apply would fail on your RBAC rights, whatever the file holds.`,
        evidence: unique(texts)
          .slice(0, 5)
          .map((detail) => ({ source: DRY_RUN, detail })),
        help: "Ask for that right, or have someone who holds it apply the file. For an account that only validates, pass --ignore write-forbidden.",
        kubectl: ["auth", "can-i", run.verb, [place.plural, place.group].filter(Boolean).join(".")],
      };
    });
  },
});
