import { attempt, flatMapTogether, MissingEvidence, type Obstacle, unwrap } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import { GRPC_ROUTES, HTTP_ROUTES } from "../../evidence/gateway-api.js";
import type { VirtualService } from "../../evidence/istio/objects.js";
import { DESTINATION_RULES, ENVOY_FILTERS, VIRTUAL_SERVICES } from "../../evidence/istio/resources.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { type Resource, SERVICES } from "../../evidence/kube-queries.js";
import { fullHost, serviceNameOf, type Vantage } from "../../mesh/istio/declared.js";
import type { Void } from "../../mesh/istio/inventory/registry.js";
import { OTHER_NAMESPACES, vantageOf } from "../../mesh/istio/inventory/sight.js";
import { fatesOf } from "../../mesh/istio/inventory/subsets.js";
import { type Way, waysOf } from "../../mesh/istio/inventory/ways.js";
import { refOf, shortName } from "../../mesh/kube/refs.js";
import type { ServiceName } from "../../mesh/kube/services.js";
import { percent } from "../../support/text.js";
import { type Draft, eachOf, expand, objectsOf, type Runner, type Shelf, type Subjects } from "../rule.js";

// Subjects and parts of findings for judging Istio's objects with no call and no proxy.

export interface Judged<T> {
  scope: string;
  object: T;
  shelf: Shelf;
  vantage: Vantage;
}

export function judged<T extends KubeObject>(...resources: readonly Resource<T>[]): Subjects<Judged<T>, Shelf> {
  return expand(objectsOf(...resources), (subject, evidence) => [
    { ...subject, vantage: vantageOf(subject.object, subject.shelf.meshNamespace, evidence) },
  ]);
}

type Check<S> = (subject: S, evidence: Evidence) => Draft[];

/** Few users may read beyond their own namespaces, so what lies there is not checked, and is no unknown. */
export function withinSight<S extends Judged<unknown>>(check: Check<S>): Check<S> {
  return (subject, evidence) => {
    const result = attempt(() => check(subject, evidence));
    const isBeyond = (obstacle: Obstacle): boolean =>
      obstacle instanceof MissingEvidence &&
      obstacle.gap.gap === "denied" &&
      (obstacle.what.startsWith("namespaces ") || obstacle.what.split(" ")[1] !== subject.shelf.namespace);
    if (!result.ok && isBeyond(result.obstacle)) throw OTHER_NAMESPACES;
    return unwrap(result);
  };
}

export function judging<S extends Judged<unknown>>(subjects: Subjects<S, Shelf>, check: Check<S>): Runner<Shelf> {
  return eachOf(subjects, withinSight(check));
}

export function allOf(...runners: Runner<Shelf>[]): Runner<Shelf> {
  return (shelf, evidence) => flatMapTogether(runners, (run) => run(shelf, evidence));
}

export const judgedRoutes = judged(VIRTUAL_SERVICES);
export const judgedRules = judged(DESTINATION_RULES);
export const judgedFilters = judged(ENVOY_FILTERS);
export const judgedServices = judged(SERVICES);
export const judgedApiRoutes = judged(HTTP_ROUTES, GRPC_ROUTES);

export type JudgedWay = Judged<VirtualService> & { way: Way; host: string };

/** The destinations that get calls, or copies of them. */
export const judgedWays = expand(judgedRoutes, (subject): JudgedWay[] =>
  waysOf(subject.object)
    .filter(({ share, isMirror }) => share > 0 || isMirror)
    .map((way) => ({ ...subject, way, host: fullHost(way.written, way.service, subject.vantage.install) })),
);

export const subsetFates = derived(({ way, vantage }: JudgedWay, evidence) => fatesOf(way, vantage, evidence));

/** The Service that a VirtualService is for, if it is for one. */
export function dialledFor({ object, vantage: { install } }: Judged<VirtualService>): ServiceName | undefined {
  const [found] = (object.spec.hosts ?? []).flatMap(
    (host) => serviceNameOf(fullHost(host, object, install), install) ?? [],
  );
  return found && { namespace: found.namespace, name: found.name };
}

export const shareOfCalls = (share: number): string => (share < 1 ? `${percent(share)} of the calls` : "the calls");

/** The message of a destination that cannot take its calls. */
export function deadWay(subject: JudgedWay, cause: string): Pick<Draft, "message" | "effect" | "about"> {
  const { share, isMirror, service } = subject.way;
  const route = shortName(refOf(service));
  return {
    about: dialledFor(subject),
    effect: isMirror ? "inert" : "fails",
    message: `${cause}, so ${isMirror ? `${route} mirrors nothing there` : `${shareOfCalls(share)} on that route of ${route} fail`}.`,
  };
}

/** For a host that names nothing. */
export const hostAdviceFor = ({ meant }: Pick<Void, "meant">): string =>
  meant
    ? `Write ${meant}. Only a name without a dot is completed, and with the namespace of the object that holds it.`
    : "Correct the host, or create a Service or ServiceEntry for it.";
