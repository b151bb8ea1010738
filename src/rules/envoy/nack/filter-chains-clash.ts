import type { FieldPath } from "../../../evidence/envoy/messages.js";
import { overlaps } from "../../../mesh/envoy/validate/chain-overlap.js";
import { repeats } from "../../../mesh/envoy/validate/repeats.js";
import { defineConfigRule } from "../config-rule.js";
import { quoted } from "../wording.js";

export const filterChainsClash = defineConfigRule({
  id: "envoy/filter-chains-clash",
  axis: "nack",
  stage: "caller",
  page: {
    title: "Two filter chains of a listener match the same connections",
    cause:
      "Envoy picks one chain for each connection, so no two may share a full combination of port, address range, server name, transport, application protocol and source. Two chains without a match clash too.",
    fix: "Make the matches differ, or merge the chains. The chain for everything else is default_filter_chain.",
  },
  watch: (scan) => ({
    "envoy.config.listener.v3.Listener": ({ name = "", filter_chains: chains = [], filter_chain_matcher }, at) => {
      const clash = (index: number, other: number, field: string, problem: string, help: string): void => {
        const pathOf = (chain: number): FieldPath => [...at, "filter_chains", chain, field];
        const clashesWith = other === index ? undefined : { resource: scan.resource, path: pathOf(other) };
        scan.reject(pathOf(index), problem, help, { clashesWith });
      };
      if (filter_chain_matcher) {
        for (const [index, other] of repeats(chains.map((chain) => chain.name)))
          clash(
            index,
            other,
            "name",
            `two filter chains are named ${quoted(chains[index]?.name ?? "")}`,
            "Rename one.",
          );
        return;
      }
      const { pairs, isWhole } = overlaps(chains);
      if (!isWhole) scan.skip("filter chain matches of", "they have too many combinations", name);
      for (const [index, other] of pairs) {
        const [problem, help] =
          index === other
            ? ["a filter chain's match lists one value twice", "Remove the repeat."]
            : ["two filter chains match the same connections", "Make their matches differ, or merge the chains."];
        clash(index, other, "filter_chain_match", problem, help);
      }
    },
  }),
});
