import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineObjectRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { judgedPolicyRules } from "../policy-object-subjects.js";

const METHOD = /^(get|head|post|put|patch|delete|options|connect|trace)$/i;

export const policyMethodWrong = defineObjectRule({
  id: "istio/policy-method-wrong",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared"],
  explains: ["istio/request-not-allowed"],
  page: {
    title: "An AuthorizationPolicy names a method in lower case",
    cause:
      "Methods are matched by case, and clients send them in capitals. So `get` matches no call: an ALLOW rule admits nothing by it, and a DENY rule denies nothing. The validator admits it.",
    fix: "Write the method in capitals.",
  },
  subjects: judgedPolicyRules("ALLOW", "DENY", "CUSTOM"),
  check: ({ object, rule }) =>
    rule.fields.flatMap(({ key, field, values }): Draft[] => {
      const wrong = values.filter((value) => METHOD.test(value) && !values.includes(value.toUpperCase()));
      if (key !== "method" || wrong.length === 0) return [];
      return [
        {
          culprit: refOf(object, field),
          effect: "inert",
          message: `No call has the method ${listOf(wrong)}, which ${shortName(refOf(object))} names.`,
          evidence: [fromKubernetes(`${field} lists ${listOf(values)}, and the match is case-sensitive`)],
          help: `Write ${listOf(wrong.map((value) => value.toUpperCase()))}.`,
        },
      ];
    }),
});
