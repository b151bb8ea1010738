import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { compareRanks, unique } from "../../../support/collections.js";
import { nearest } from "../../../support/nearest.js";
import { hostsMeet, namespaceOf } from "../declared.js";
import { type Attachment, attachmentsOf, DETACHED, OUTCOMES, ruleTaking, serverOutcome } from "./attachment.js";
import type { Entry } from "./entries.js";
import { type AnyRoute, bindingsOf, hostsOfRoute } from "./routes.js";
import { isApiGateway, readsHttp, type Server, serversOf } from "./servers.js";
import { closeness, type Site, serverFit, siteOf } from "./site.js";

/** What the declared objects make of a call at a gateway: the route that takes it, or how the likeliest one misses. */
export interface Passage extends Partial<Attachment> {
  outcome: Attachment["outcome"];
  site: Site;
}

const isHome = (object: KubeObject, { namespaces }: Site): boolean => namespaceOf(object) === namespaces[0];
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
  const { unread } = site.entry;
  const fit = (server: Server): number => serverFit(server, site.host);
  const tried = site.gateways
    .flatMap((gateway) => serversOf(gateway, evidence))
    .filter((server) =>
      unread ? fit(server) > 1 : site.servers.includes(server) || (isHome(server.gateway, site) && fit(server) > 0),
    )
    .map((server) => ({ server, outcome: serverOutcome(server, site) ?? ("no-route" as const) }));
  const closest = best(tried, (each) => [
    Number(fit(each.server) > 1),
    Number(isHome(each.server.gateway, site)),
    progress(each),
  ]);
  const [only, another] = others.filter(({ server }) => server === closest?.server);
  if (closest?.outcome === "no-route" && only && !another) return { ...only, site };
  return { outcome: "port", ...closest, site };
}

const routeFit = (route: AnyRoute, { install, host }: Site): number => closeness(hostsOfRoute(route, install), host);

const isStray = (attachment: Attachment, site: Site): boolean =>
  DETACHED.includes(attachment.outcome) && ruleTaking(attachment, site) !== undefined;

const attachmentsAt = derived((site: Site, evidence): Attachment[] =>
  site.routes
    .filter((route) => routeFit(route, site) > 1 || bindingsOf(route).length > 0)
    .flatMap((route) => attachmentsOf(route, site, evidence)),
);

/** Envoy picks the virtual host with the closest domain, and tries no other. */
function domainFit({ route, server }: Attachment, site: Site): number {
  if (server && !readsHttp(server)) return 0;
  return Math.max(routeFit(route, site), server ? serverFit(server, site.host) : 0);
}

function isMeant(attachment: Attachment, site: Site): boolean {
  const { outcome, route, server } = attachment;
  if (outcome === "other-hosts") return isMisnamed(attachment, site);
  const fit = routeFit(route, site);
  return !isAttached(attachment) && (fit > 1 || (isHome(route, site) && (fit > 0 || server?.reads === "tcp")));
}

export const passageOf = derived((entry: Entry, evidence: Evidence): Passage => {
  const site = siteOf(entry, evidence);
  const all = attachmentsAt(site, evidence);
  const inForce = best(all.filter(isAttached), (each) => [
    domainFit(each, site),
    progress(each),
    Number(isHome(each.route, site)),
  ]);
  if (inForce?.outcome === "routed")
    return { ...inForce, site, outcome: contradictsFront(inForce.server, entry) ? "selector" : "routed" };
  const redirecting = site.servers.find(
    (server) => server.written?.tls?.httpsRedirect && server.reads === "http" && !serverOutcome(server, site),
  );
  if (redirecting) return { outcome: "routed", server: redirecting, site };
  const likeliest = best(
    all.filter((each) => each === inForce || isMeant(each, site)),
    (each) => [
      Number(routeFit(each.route, site) > 1 && each.outcome !== "unbound"),
      Number(isHome(each.route, site)),
      // One that would take the call explains more than one that is attached and does not.
      Number(
        each.outcome === "dropped"
          ? ruleTaking(each, site) !== undefined
          : inForce !== undefined && isStray(each, site),
      ),
      progress(each),
    ],
  );
  if (likeliest) return { ...likeliest, site };
  const others = all.filter(({ outcome, route }) => outcome === "other-hosts" && isHome(route, site));
  return withoutRoute(site, others, evidence);
});

/** The routes of the call's namespace that name its very host and would take it, and that no Gateway has attached. */
export function straysAt(entry: Entry, evidence: Evidence): Passage[] {
  const site = siteOf(entry, evidence);
  const own = attachmentsAt(site, evidence).filter(
    ({ route }) => isHome(route, site) && hostsOfRoute(route, site.install).includes(site.host),
  );
  return unique(own.map(({ route }) => route)).flatMap((route) => {
    const ways = own.filter((each) => each.route === route);
    const isNowhere = ways.every(({ outcome }) => DETACHED.includes(outcome) || outcome === "port");
    const stray = best(
      ways.filter((each) => isStray(each, site)),
      (each) => [progress(each)],
    );
    return isNowhere && stray ? [{ ...stray, site }] : [];
  });
}
