import { marksOf } from "../../../evidence/envoy/messages.js";
import { violationsOf } from "../../../mesh/envoy/validate/constraints.js";
import { rightFormOf } from "../../../mesh/envoy/validate/right-form.js";
import { isRecord } from "../../../support/collections.js";
import { defineConfigRule, isInExtension, type Scan } from "../config-rule.js";
import { fieldName, quoted, shortType } from "../wording.js";

/** Validation does not enter a field that is marked to be skipped, or that the API gives the rules of an Any. */
function isSkipped({ ancestors }: Scan): boolean {
  return ancestors.some(({ type, step }, index) => {
    const { any, message } = ancestors[index - 1]?.type.byName.get(String(step))?.rules ?? {};
    return (any && !type.name.startsWith("google.")) || (isRecord(message) && message.skip);
  });
}

export const constraintViolated = defineConfigRule({
  id: "envoy/constraint-violated",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "A field breaks a constraint of the Envoy API",
    cause:
      'The API gives many fields a range, a form or a need to be set, and Envoy answers a breach with "Proto constraint validation failed". A breach in a resource\'s own fields loses the whole response. One inside a typed_config loses that resource.',
    fix: "Give the field a value that the constraint allows.",
  },
  watch: (scan) => ({
    wants: ({ fields, requiredOneofs }) => requiredOneofs.length > 0 || fields.some(({ rules }) => rules),
    every(message, type, at) {
      for (const { path, must, lacks } of violationsOf(message, type)) {
        if (isSkipped(scan)) return;
        const owner = shortType(type.name);
        const subject = path.length === 0 ? owner : `${owner}.${path[0]}`;
        const slip = (lacks ? marksOf(message)["@unknown"] : undefined)
          ?.map((name) => ({ name, form: rightFormOf(name, type) }))
          .find(({ form }) => lacks?.some((name) => form?.includes(name)));
        const help = slip
          ? `${quoted(slip.name)} is no field here. ${slip.form}`
          : lacks
            ? `Add ${lacks.length > 1 ? "one of them" : lacks[0]}.`
            : `Change ${fieldName(path.slice(0, 1))}.`;
        const problem = `${path.length > 1 ? "each item of " : ""}${subject} must ${must}`;
        scan.reject([...at, ...path], problem, help, { whileDecoding: !isInExtension(scan) });
      }
    },
  }),
});
