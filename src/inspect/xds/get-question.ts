import { isOnSameStream, referencesOf } from "../../evidence/envoy/references.js";
import { type ResourceSet, XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import type { XdsProtocol, XdsRequest } from "../../evidence/envoy/subscription.js";
import type { WorkloadName } from "../../evidence/question.js";
import { absentOr, listOfEach, oneOf, shape, text, workloadShape } from "../../evidence/question-shape.js";
import { isRecord, unique } from "../../support/collections.js";

/** What `xds get` was asked. It is stored in a recording, so it holds no credential and no node metadata. */
export interface GetQuestion {
  /** Absent for the whole tree. */
  type?: XdsType;
  names: string[];
  /** The tree takes in secrets. */
  secrets: boolean;
  protocol: XdsProtocol;
  ads: boolean;
  /** A server's address and the node's id, or else a workload to pose as. */
  direct?: { address: string; nodeId: string; isIstio: boolean };
  asProxy?: WorkloadName;
  meshNamespace?: string;
  /** The name of an istiod pod, or the end of it. */
  replica?: string;
  /** What --bootstrap holds, redacted. */
  statics?: ResourceSet;
}

const xdsType = oneOf(...XDS_TYPES);
const flag = oneOf(true, false);
const resourceSetShape = shape({
  resources: listOfEach(shape({ type: xdsType, name: text, body: isRecord })),
  complete: listOfEach(xdsType),
});
const questionShape = shape({
  type: absentOr(xdsType),
  names: listOfEach(text),
  secrets: flag,
  protocol: oneOf("sotw", "delta", "rest"),
  ads: flag,
  direct: absentOr(shape({ address: text, nodeId: text, isIstio: flag })),
  asProxy: absentOr(workloadShape),
  meshNamespace: absentOr(text),
  replica: absentOr(text),
  statics: absentOr(resourceSetShape),
});

export function isGetQuestion(value: unknown): value is GetQuestion {
  return isRecord(value) && questionShape(value) && !value.direct !== !value.asProxy;
}

export function isServed(value: unknown): boolean {
  const missing = listOfEach(shape({ type: xdsType, name: text }));
  const faults = absentOr(listOfEach(shape({ type: xdsType, detail: text })));
  return resourceSetShape(value) && shape({ versions: isRecord, missing, faults })(value);
}

/** No server need answer a request for all route tables or endpoints, so their names come from what refers to them. */
const PATHS: Record<XdsType, { roots: ("cds" | "lds")[]; follow: XdsType[] }> = {
  lds: { roots: ["lds"], follow: [] },
  cds: { roots: ["cds"], follow: [] },
  rds: { roots: ["lds"], follow: ["ecds", "rds"] },
  eds: { roots: ["cds"], follow: ["eds"] },
  ecds: { roots: ["cds", "lds"], follow: ["ecds"] },
  sds: { roots: ["cds", "lds"], follow: ["ecds", "sds"] },
};

/** istiod answers any name of these types, so only its clusters or listeners tell whether the name exists. */
export function isMadeUpWhenUnknown({ type, names, direct }: GetQuestion): boolean {
  return (type === "eds" || type === "rds") && names.length > 0 && (!direct || direct.isIstio);
}

export function subscriptionsOf(question: GetQuestion): Pick<XdsRequest, "start" | "follow"> {
  const { type, names, secrets, statics, ads } = question;
  if (type && names.length > 0) {
    const witnesses = isMadeUpWhenUnknown(question) ? PATHS[type].roots : [];
    return { start: [...witnesses.map((root) => ({ type: root })), { type, names }], follow: [] };
  }
  const { roots, follow }: (typeof PATHS)[XdsType] = type
    ? PATHS[type]
    : { roots: ["cds", "lds"], follow: ["eds", "ecds", "rds", ...(secrets ? (["sds"] as const) : [])] };
  const references = (statics?.resources ?? [])
    .flatMap(referencesOf)
    .filter((each) => isOnSameStream(each) || (!ads && each.source?.api_config_source));
  const named = follow.flatMap((each) => {
    const wanted = unique(references.filter((reference) => reference.type === each).map(({ name }) => name));
    return wanted.length > 0 ? [{ type: each, names: wanted }] : [];
  });
  // An Envoy whose bootstrap has all its listeners or clusters does not ask for more.
  const asked = roots.filter((root) => root === type || !statics?.complete.includes(root));
  return { start: [...asked.map((root) => ({ type: root })), ...named], follow };
}
