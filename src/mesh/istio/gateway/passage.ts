import { derived, type Evidence } from "../../../evidence/evidence.js";
import { compareRanks } from "../../../support/collections.js";
import { nearest } from "../../../support/nearest.js";
import { hostsMeet, namespaceOf } from "../declared.js";
import { type Attachment, attachmentsOf, OUTCOMES, serverOutcome } from "./attachment.js";
import type { Entry } from "./entries.js";
import { type AnyRoute, bindingsOf, hostsOfRoute, routesFor } from "./routes.js";
import { isApiGateway, readsHttp, type Server, serversOf } from "./servers.js";
import { closeness, type Site, serverFit, siteOf } from "./site.js";

/** What the declared objects make of a call at a gateway: the route that takes it, or how the likeliest one misses. */
export interface Passage extends Partial<Attachment> {
  outcome: Attachment["outcome"];
  site: Site;
}

const progress = ({ outcome }: Pick<Attachment, "outcome">): number => OUTCOMES.indexOf(outcome);
const isAttached = ({ outcome }: Attachment): boolean => outcome === "routed" || outcome === "no-rule";

function best<T>(items: readonly T[], rankOf: (item: T) => number[]): T | undefined {
  return items.toSorted((a, b) => compareRanks(rankOf(b), rankOf(a)))[0];
}

/** A route for other hosts was meant for this one if it is a slip away, or serves no host at all. */
function isMisnamed({ route, server }: Attachment, site: Site): boolean {
  const hosts = hostsOfRoute(route, site.entry.call.install);
  const served = site.servers.filter(({ gateway }) => gateway === server?.gateway).flatMap((each) => each.hosts);
  return (
    nearest(site.host, hosts) !== undefined ||
    (server !== undefined && !served.some(({ host }) => hosts.some((each) => hostsMeet(each, host))))
  );
}

/** istioctl and Helm's chart label the pods behind Service istio-NAME with app=istio-NAME and istio=NAME. */
function contradictsFront(server: Server | undefined, { unread }: Entry): boolean {
  const name = unread?.front?.name;
  if (!server || !name || isApiGateway(server.gateway)) return false;
  const { app = name, istio = name } = server.gateway.spec.selector ?? {};
  return app !== name || ![name, name.replace(/^istio-/, "")].includes(istio);
}

/** With no route for the host, the server that comes closest to taking the call. */
function withoutRoute(site: Site, others: readonly Attachment[], evidence: Evidence): Passage {
  const { call, unread } = site.entry;
  const isHome = ({ gateway }: Server): boolean => namespaceOf(gateway) === call.namespaces[0];
  const fit = (server: Server): number => serverFit(server, site.host);
  const tried = site.gateways
    .flatMap((gateway) => serversOf(gateway, evidence))
    .filter((server) =>
      unread ? fit(server) > 1 : site.servers.includes(server) || (isHome(server) && fit(server) > 0),
    )
    .map((server) => ({ server, outcome: serverOutcome(server, site) ?? ("no-route" as const) }));
  const closest = best(tried, (each) => [Number(fit(each.server) > 1), Number(isHome(each.server)), progress(each)]);
  const [only, another] = others.filter(({ server }) => server === closest?.server);
  if (closest?.outcome === "no-route" && only && !another) return { ...only, site };
  return { outcome: "port", ...closest, site };
}

export const passageOf = derived((entry: Entry, evidence: Evidence): Passage => {
  const { call } = entry;
  const site = siteOf(entry, evidence);
  const isHome = (route: AnyRoute): boolean => namespaceOf(route) === call.namespaces[0];
  const fit = (route: AnyRoute): number => closeness(hostsOfRoute(route, call.install), site.host);
  const all = routesFor(site, evidence)
    .filter((route) => fit(route) > 1 || bindingsOf(route).length > 0)
    .flatMap((route) => attachmentsOf(route, site, evidence));

  // Envoy picks the virtual host with the closest domain, and tries no other.
  const domainFit = ({ route, server }: Attachment): number =>
    server && !readsHttp(server) ? 0 : Math.max(fit(route), server ? serverFit(server, site.host) : 0);
  const inForce = best(all.filter(isAttached), (each) => [domainFit(each), progress(each)]);
  if (inForce?.outcome === "routed")
    return { ...inForce, site, outcome: contradictsFront(inForce.server, entry) ? "selector" : "routed" };
  const redirecting = site.servers.find(
    (server) => server.written?.tls?.httpsRedirect && server.reads === "http" && !serverOutcome(server, site),
  );
  if (redirecting) return { outcome: "routed", server: redirecting, site };

  const others = all.filter(({ outcome }) => outcome === "other-hosts");
  const meant = all.filter((each) =>
    each.outcome === "other-hosts"
      ? isMisnamed(each, site)
      : isAttached(each) ||
        fit(each.route) > 1 ||
        (isHome(each.route) && (fit(each.route) > 0 || each.server?.reads === "tcp")),
  );
  const likeliest = best(meant, (each) => [
    Number(fit(each.route) > 1 && each.outcome !== "unbound"),
    Number(isHome(each.route)),
    progress(each),
  ]);
  return likeliest
    ? { ...likeliest, site }
    : withoutRoute(
        site,
        others.filter(({ route }) => isHome(route)),
        evidence,
      );
});
