import { durationMs, type Route, type RouteTable, unpack } from "../../../evidence/envoy/messages.js";
import { repeats } from "../../../mesh/envoy/validate/repeats.js";
import { templateVariables } from "../../../mesh/envoy/validate/uri-template.js";
import { defineConfigRule, parentType, type Refuse, refuser } from "../config-rule.js";
import { isHeaderParsed } from "../header-owners.js";
import { quoted } from "../wording.js";

const REWRITES = ["prefix_rewrite", "regex_rewrite", "path_rewrite_policy", "path_rewrite"] as const;
const MATCH = "envoy.extensions.path.match.uri_template.v3.UriTemplateMatchConfig";
const REWRITE = "envoy.extensions.path.rewrite.uri_template.v3.UriTemplateRewriteConfig";

function checkTemplates({ match, route }: Route, refuse: Refuse): void {
  const template = unpack(match?.path_match_policy?.typed_config, MATCH)?.path_template;
  const rewrite = unpack(route?.path_rewrite_policy?.typed_config, REWRITE)?.path_template_rewrite;
  const variables = template === undefined ? [] : templateVariables(template);
  refuse(
    !variables,
    ["match", "path_match_policy"],
    "the path template is not valid",
    "Start it with /, close each {variable}, name each once, and let ** be the last wildcard.",
  );
  refuse(
    match?.path_match_policy && route?.prefix_rewrite,
    ["route", "prefix_rewrite"],
    "prefix_rewrite cannot follow a path template",
    "Use path_rewrite_policy.",
  );
  if (rewrite === undefined || !variables) return;
  refuse(
    !rewrite.startsWith("/"),
    ["route", "path_rewrite_policy"],
    "the rewrite template is not a path",
    "Start it with /.",
  );
  const used = [...rewrite.matchAll(/\{(\w*)\}/g)].map(([, name = ""]) => name);
  refuse(
    !match?.path_match_policy || used.some((name) => !variables.includes(name)),
    ["route", "path_rewrite_policy"],
    "the rewrite template needs a path template that has each of its variables",
    "Match with a path_match_policy that names them.",
  );
}

export const routeInvalid = defineConfigRule({
  id: "envoy/route-invalid",
  axis: "nack",
  stage: "route",
  page: {
    title: "A route's settings do not fit together",
    cause:
      "Envoy checks a route table as it builds it: one way to rewrite a path, a back-off that grows, one target for a mirror, a valid URI template, and more.",
    fix: "Change the field that the finding names.",
  },
  watch: (scan) => ({
    "envoy.config.route.v3.VirtualHost": ({ routes, matcher, virtual_clusters = [] }, path) => {
      const refuse = refuser(scan, path);
      refuse(routes && matcher, "matcher", "a virtual host has both routes and a matcher", "Keep one of them.");
      for (const [index, { headers }] of virtual_clusters.entries())
        refuse(!headers, ["virtual_clusters", index], "a virtual cluster has no headers", "Add the headers to match.");
    },
    "envoy.config.route.v3.Route": (route, path) => {
      if (route.match?.path_match_policy || route.route?.path_rewrite_policy)
        checkTemplates(route, refuser(scan, path));
    },
    "envoy.config.route.v3.RouteAction": (action, path) => {
      const refuse = refuser(scan, path);
      const [first, second = ""] = REWRITES.filter((field) => action[field]);
      refuse(second, second, `a route has both ${first} and ${second}`, "Keep one of them.");
      const { upgrade_configs: upgrades = [], cluster_specifier_plugin: plugin } = action;
      const types = upgrades.map(({ upgrade_type = "" }) => upgrade_type.toLowerCase());
      for (const [index] of repeats(types))
        refuse(true, ["upgrade_configs", index], "a route lists one upgrade type twice", "Remove one.");
      for (const [index, { connect_config }] of upgrades.entries())
        refuse(
          connect_config && !/^connect(-udp)?$/.test(types[index] ?? ""),
          ["upgrade_configs", index, "connect_config"],
          "only a CONNECT upgrade takes connect_config",
          "Remove it.",
        );
      if (plugin === undefined) return;
      const table = scan.ancestors.findLast(({ type }) => type.name.endsWith(".RouteConfiguration"))?.message as
        | RouteTable
        | undefined;
      refuse(
        !table?.cluster_specifier_plugins?.some(({ extension }) => extension?.name === plugin),
        "cluster_specifier_plugin",
        `the route table has no plugin ${quoted(plugin)}`,
        "Add it to cluster_specifier_plugins.",
      );
    },
    "envoy.config.route.v3.RouteAction.RequestMirrorPolicy": ({ cluster, cluster_header }, path) => {
      if (!cluster === !cluster_header)
        scan.reject(path, "a mirror needs either cluster or cluster_header", "Set exactly one of them.");
    },
    "envoy.config.route.v3.RetryPolicy.RetryBackOff": ({ base_interval: base, max_interval: most }, path) => {
      if (base && most && durationMs(most) < durationMs(base))
        scan.reject([...path, "max_interval"], "max_interval is less than base_interval", "Raise it.");
    },
    "envoy.config.core.v3.HeaderValueOption": ({ append, append_action }, path) => {
      if (append !== undefined && append_action && isHeaderParsed(parentType(scan)))
        scan.reject([...path, "append"], "a header has both append and append_action", "Remove append.");
    },
    "envoy.config.route.v3.RateLimit.Action": ({ dynamic_metadata }, path) => {
      if (dynamic_metadata)
        scan.reject([...path, "dynamic_metadata"], "dynamic_metadata is retired", "Write metadata.");
    },
  }),
});
