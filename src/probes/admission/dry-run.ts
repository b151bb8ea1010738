import type { DryRunAnswer, DryRunRequest, Plain } from "../../evidence/admission/requests.js";
import { gap, type Observation, observed } from "../../evidence/observation.js";
import { jsonObject, refusalGap, sendPatiently, transportGap } from "../kube-api.js";
import type { KubeConnection } from "../kube-connection.js";
import { applyPatch, asApplied } from "./apply-patch.js";

const METHODS = { get: "GET", create: "POST", patch: "PATCH" } as const;
/** The kinds of these groups take a strategic patch. */
const BUILT_IN_GROUPS = ["", "apps", "batch"];

/** A URL parser would read these as a step up the path, and the API server allows none of them. */
const isSegment = (text: string): boolean => !/^\.{0,2}$|[/%]/.test(text);

/** The one place that makes a URL for a write, so none can lack dryRun. */
function pathOf({ place, name, fieldValidation }: DryRunRequest, verb: DryRunAnswer["verb"]): string {
  const { group, version, plural, namespace } = place;
  const segments = [
    ...(group ? ["apis", group] : ["api"]),
    version,
    ...(namespace ? ["namespaces", namespace] : []),
    plural,
    ...(verb === "create" ? [] : [name]),
  ];
  const path = `/${segments.map(encodeURIComponent).join("/")}`;
  if (verb === "get") return path;
  return `${path}?${new URLSearchParams({ dryRun: "All", fieldManager: "kubectl-client-side-apply", fieldValidation })}`;
}

/** Node joins the headers with commas. Each is a code, an agent and a quoted text. */
function warningsIn(header = ""): string[] {
  return [
    ...Buffer.from(header, "latin1")
      .toString()
      .matchAll(/\d{3} \S+ "((?:[^"\\]|\\.)*)"/g),
  ].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}

/** Does what `kubectl apply --dry-run=server` does: reads the live object, then creates or patches. */
export async function dryRunApply(
  connection: KubeConnection,
  request: DryRunRequest,
  signal: AbortSignal,
): Promise<Observation<DryRunAnswer>> {
  const { place, name, object } = request;
  const { group, version, plural, namespace } = place;
  const isAddressable = [group || "core", version, plural, namespace || "none"].every(isSegment);
  if (!object || !isAddressable || (group === "" && plural === "secrets"))
    return gap("undecodable", `meshdx does not send ${plural} ${namespace}/${name} to the API server`);

  async function ask(verb: DryRunAnswer["verb"], sent?: Plain, type = "json"): Promise<Observation<DryRunAnswer>> {
    const headers = { accept: "application/json", ...(sent && { "content-type": `application/${type}` }) };
    const outgoing = { method: METHODS[verb], path: pathOf(request, verb), headers };
    const bytes = sent && Buffer.from(JSON.stringify(sent));
    const { response, body: text } = await sendPatiently(connection, { ...outgoing, body: bytes }, signal);
    const code = response.statusCode ?? 0;
    // Whatever else answers, such as a proxy's error page, may echo the request, so its text is dropped.
    const body = jsonObject(text);
    if (typeof body?.kind !== "string" || code === 401) return refusalGap(code, "");
    return observed({ verb, code, body, warnings: warningsIn(response.headers.warning) });
  }

  try {
    const wanted = asApplied(object, namespace);
    const read = isSegment(name) ? await ask("get") : undefined;
    if (read && !(read.ok && [200, 404].includes(read.value.code))) return read;
    if (!read?.ok || read.value.code === 404) return await ask("create", wanted);
    const live = read.value.body;
    const isStrategic = BUILT_IN_GROUPS.includes(group);
    const type = `${isStrategic ? "strategic-" : ""}merge-patch+json`;
    const answer = await ask("patch", applyPatch(wanted, live, isStrategic), type);
    return answer.ok ? observed({ ...answer.value, live }) : answer;
  } catch (error) {
    return transportGap(connection, error);
  }
}
