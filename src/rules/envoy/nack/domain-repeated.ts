import type { FieldPath } from "../../../evidence/envoy/messages.js";
import { defineConfigRule } from "../config-rule.js";
import { quoted } from "../wording.js";

export const domainRepeated = defineConfigRule({
  id: "envoy/domain-repeated",
  axis: "nack",
  stage: "route",
  page: {
    title: "A route table has a domain twice",
    cause:
      "Each domain, * included, may stand once in a route table. Case does not count, and a repeat within one virtual host is refused too.",
    fix: "Remove one of them, or merge the two virtual hosts.",
  },
  watch: (scan) => ({
    "envoy.config.route.v3.RouteConfiguration": ({ virtual_hosts = [] }, at) => {
      const seen = new Map<string, { path: FieldPath; host: string }>();
      for (const [hostIndex, { name = "", domains = [] }] of virtual_hosts.entries()) {
        for (const [index, domain] of domains.entries()) {
          const path = [...at, "virtual_hosts", hostIndex, "domains", index];
          const first = seen.get(domain.toLowerCase());
          if (!first) seen.set(domain.toLowerCase(), { path, host: name });
          else
            scan.reject(
              path,
              `the domain ${quoted(domain)} is already in virtual host ${quoted(first.host)}`,
              "Remove one of them, or merge the virtual hosts.",
              { clashesWith: { resource: scan.resource, path: first.path } },
            );
        }
      }
    },
  }),
});
