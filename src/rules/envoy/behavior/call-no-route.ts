import { optional } from "../../../evidence/attempt.js";
import { routeLabel } from "../../../mesh/envoy/route-words.js";
import { withoutPort } from "../../../mesh/envoy/trace/request.js";
import { domainFit, pathMatches } from "../../../mesh/envoy/trace/route.js";
import type { Trace } from "../../../mesh/envoy/trace/types.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { endingDraft, endings, scopeOf } from "../call-subjects.js";

function aboutHosts({ table, stream }: Trace): [help: string, seen: string[]] {
  const domains = (table?.value.virtual_hosts ?? []).flatMap((host) => host.domains ?? []);
  const bare = withoutPort(stream.request?.authority ?? "").toLowerCase();
  const help = domains.some((domain) => domainFit(domain, bare) >= 0)
    ? "The port is part of the host. Add the domain with its port, or set ignore_port_in_host_matching."
    : `${suggestion(bare, domains)}Add the domain to a virtual host. If callers send another host, pass it with -H 'host: NAME'.`;
  return [help, [domains.length > 0 ? `its domains are ${listOf(domains, 8)}` : "it has no virtual host"]];
}

function aboutRoutes({ host, stream: { request } }: Trace): [help: string, seen: string[]] {
  const routes = host?.value.routes ?? [];
  const near = routes.flatMap((route) => {
    const conditions = Object.keys(route.match ?? {}).filter(
      (key) => !/^(prefix|path|safe_regex|case_sensitive)/.test(key),
    );
    const fits = request && optional(() => pathMatches(route.match ?? {}, request));
    return fits ? [`route ${routeLabel(route)} fits the path, and also tests ${listOf(conditions)}`] : [];
  });
  const all = routes.length > 0 ? [`its routes are ${listOf(routes.map(routeLabel), 8)}`] : [];
  return ["Add a route, or widen a match. No other virtual host is tried.", near.length > 0 ? near.slice(0, 3) : all];
}

export const callNoRoute = defineRule({
  id: "envoy/call-no-route",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "No virtual host or route matches the call",
    cause:
      "Envoy answers 404 with the flag NR. The host is matched with its port, one virtual host is chosen, and only its routes are tried.",
    fix: "Add the domain or the route. If the route table never arrived, serve it under the name that the listener asks for.",
  },
  subjects: endings("table-missing", "no-host", "no-route"),
  check(subject) {
    const { ending, trace } = subject;
    if (ending.why !== "table-missing")
      return [endingDraft(subject, ending, ...(ending.why === "no-host" ? aboutHosts(trace) : aboutRoutes(trace)))];
    const name = String(Reflect.get(ending.place?.value ?? {}, "route_config_name"));
    const draft = endingDraft(subject, ending, "Serve a valid route table of that name, or correct the name.");
    return [{ ...draft, stream: "rds", scopes: [scopeOf({ type: "rds", name })] }];
  },
});
