import { isOnSameStream } from "../../../evidence/envoy/references.js";
import { XDS } from "../../../evidence/envoy/resources.js";
import { defineConfigRule } from "../config-rule.js";
import { nameSuggester, referencesHere, valueAt } from "../references.js";
import { quoted } from "../wording.js";

const AFTERWARDS: Record<string, string> = {
  rds: "answers 404 NR",
  eds: "answers 503 UH",
  sds: "fails each TLS handshake",
  ecds: "fails each request",
};

export const dependencyMissing = defineConfigRule({
  id: "envoy/dependency-missing",
  axis: "behavior",
  stage: "control-plane",
  page: {
    title: "A listener or cluster waits for a resource that does not exist",
    cause:
      "Envoy accepts a listener or cluster that names a missing route table, endpoint set, secret or filter config, and keeps it warming. After initial_fetch_timeout, 15s by default, it goes on without. With a timeout of 0s it waits for ever.",
    fix: "Serve the resource, or correct the name.",
  },
  watch(scan) {
    const suggest = nameSuggester(scan);
    const warming = new Set(scan.set.warming?.map(({ type, name }) => type + name));
    const unsent = new Set(scan.set.missing?.map(({ type, name }) => type + name));
    return {
      start(resource) {
        for (const reference of referencesHere(scan)) {
          const { type, name, path, source } = reference;
          if (type === "cds" || !source || scan.config.find(type, name) || warming.has(type + name)) continue;
          const { noun } = XDS[type];
          // Another server's resources are only in a dump. Secrets from one are the norm, and never in the files.
          const isCovered =
            isOnSameStream(reference) ||
            unsent.has(type + name) ||
            scan.isDumped ||
            (scan.set.isWhole && type !== "sds");
          if (!isCovered || !scan.config.isComplete(type)) {
            scan.skip(`${noun}s`, `they are named, and the input may not hold every ${noun}`, name);
            continue;
          }
          const discovery = valueAt(scan, [...path.slice(0, -1), "config_discovery"]);
          const hasDefault = type === "ecds" && discovery?.default_config !== undefined;
          const { initial_fetch_timeout: timeout = "15s" } = source;
          const waits = timeout === "0s" ? "warms for ever" : `warms for ${timeout} and then ${AFTERWARDS[type]}`;
          const outcome = hasDefault
            ? "The filter keeps its default config"
            : `This ${resource ? XDS[resource.type].noun : "bootstrap"} ${waits}`;
          scan.report(
            hasDefault ? "inert" : "fails",
            path,
            `${outcome}: there is no ${noun} ${quoted(name)}.`,
            `${suggest(type, name)}Serve it over ${type.toUpperCase()}, or correct the name.`,
          );
        }
      },
    };
  },
});
