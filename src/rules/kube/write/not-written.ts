import type { Change } from "../../../evidence/manifest.js";
import { manifestRef } from "../../../mesh/admission/objections.js";
import { type Standing, standingsOf } from "../../../mesh/change/standing.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { defineRule, type Subject, type Subjects } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { insteadOf } from "../standing-words.js";

const standings: Subjects<Subject & Standing, Change> = {
  find: (change, evidence) =>
    standingsOf(change, evidence).map((each) =>
      each.ok ? { ok: true, value: { ...each.value, scope: `written/${each.value.manifest.index}/` } } : each,
    ),
};

export const notWritten = defineRule({
  id: "kube/not-written",
  axis: "write",
  stage: "server",
  views: ["declared"],
  page: {
    title: "The cluster does not hold what the file says",
    cause:
      "`diagnose -f` sets each object of the files against the live one. It is absent, or one of the file's fields differs, and nothing refuses the write. So it was not applied, went to another namespace or cluster, or has been changed since, as by a GitOps tool that reverts edits.",
    fix: "Apply the file. If the field then changes back, change it at the source that the other tool applies.",
  },
  subjects: standings,
  check(standing) {
    const { manifest, live, isWritten, isRefused, difference } = standing;
    if (isWritten || isRefused) return [];
    const { kind, name, namespace } = manifest;
    const manager = live && refOf(live).managedBy;
    const where = namespace ? `, and that namespace ${namespace} is the one meant` : "";
    return [
      {
        culprit: manifestRef(manifest, difference?.field),
        effect: "rejected",
        message: live
          ? `This version of ${kind} ${name} was never written, or has been overwritten, so calls follow the live one.`
          : `${kind} ${name} was never written, or has been deleted, so it does nothing to any call.`,
        evidence: [fromKubernetes(insteadOf(standing))],
        help: manager
          ? `The live object is managed by ${manager}, which reverts other edits: make the change there.`
          : `Apply the file. If you have, check the context${where}.`,
      },
    ];
  },
});
