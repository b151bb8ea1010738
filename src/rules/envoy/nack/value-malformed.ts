import type { MessageType } from "../../../evidence/envoy/api.js";
import { isTypedStruct, marksOf, typeNameOf } from "../../../evidence/envoy/messages.js";
import { defineConfigRule, isInExtension } from "../config-rule.js";
import { shortType } from "../wording.js";

/** The most seconds that Envoy can hold as nanoseconds. */
const MOST_SECONDS = 9_223_372_035;

export const valueMalformed = defineConfigRule({
  id: "envoy/value-malformed",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "A value is not of its field's type",
    cause:
      "Envoy cannot read the value: a duration such as 250ms, a number where text belongs, a name that an enum lacks, two fields that exclude each other, or bytes that are no message. It also refuses any negative duration.",
    fix: "Write the value in the form that the finding names. In YAML, quote text that looks like a number or like true.",
  },
  watch(scan) {
    const durationsByType = new Map<MessageType, string[]>();
    const durationsOf = (type: MessageType): string[] => {
      const fields = type.fields.filter((field) => field.type === "google.protobuf.Duration" && !field.list);
      const names = fields.map(({ name }) => name);
      durationsByType.set(type, names);
      return names;
    };
    return {
      marked(message, type, path) {
        const { "@invalid": invalid, "@undecodable": undecodable } = marksOf(message);
        const isAny = type.name === "google.protobuf.Any";
        if (undecodable && (isAny || path.length === 0))
          scan.reject(path, `its bytes are no such message (${undecodable})`, "Fix the server that encodes it.", {
            whileDecoding: !isAny,
          });
        if (invalid && !isAny) {
          // Only what a TypedStruct holds is read later than the rest of the text.
          const whileDecoding = !scan.ancestors.some((each) => isTypedStruct(typeNameOf(`${each.message["@type"]}`)));
          for (const [name, needs] of Object.entries(invalid)) {
            if (scan.isDumped && needs.startsWith("one of"))
              scan.skip("values", "the API that meshdx knows lacks them", name);
            else
              scan.reject([...path, name], `${shortType(type.name)}.${name} needs ${needs}`, `Rewrite ${name}.`, {
                whileDecoding,
              });
          }
        }
      },
      wants: (type) => durationsOf(type).length > 0,
      every(message, type, path) {
        for (const name of durationsByType.get(type) ?? []) {
          const seconds = message[name] === undefined ? 0 : Number.parseFloat(String(message[name]));
          if (seconds >= 0 && seconds <= MOST_SECONDS) continue;
          const problem = `${shortType(type.name)}.${name} is ${seconds < 0 ? "negative" : "too long"}`;
          scan.reject([...path, name], problem, `Write a duration from 0s to ${MOST_SECONDS}s.`, {
            whileDecoding: !isInExtension(scan),
          });
        }
      },
    };
  },
});
