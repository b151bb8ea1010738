import type { Stats } from "../../evidence/envoy/admin.js";
import type { Dump } from "../../evidence/envoy/dump.js";
import { type ResourceSet, XDS, type XdsType } from "../../evidence/envoy/resources.js";
import { fieldChanges } from "../../inspect/xds/watch-diff.js";
import { driftOf } from "../../mesh/envoy/drift.js";
import { endpointsIn } from "../../mesh/envoy/trace/upstream.js";
import { plural } from "../../support/text.js";
import type { Aim } from "./aim.js";
import { type Lag, lastingOf, type Progress, rememberedAs, type Shortfall } from "./lag.js";

/** Envoy's dump leaves out what it does not know, and istiod fills the last from the proxy's real address. */
const INCOMPARABLE = /@unknown|@size|^metadata\.filter_metadata\.istio\.services/;

/** Field by field, with the items of lists named, so that another's change beside it leaves each one as it is. */
export function shortfallsOf(served: ResourceSet, held: Dump, types: readonly XdsType[]): Shortfall[] {
  // A dump has no section for a type until Envoy has accepted something of it.
  const drifts = driftOf(served, { ...held, complete: [...types] }, types);
  return drifts.flatMap(({ type, name, served: theirs, held: ours }): Shortfall[] => {
    const what = `${XDS[type].noun} ${name}`;
    if (!theirs) return [{ text: `still has ${what}`, held: ours?.body }];
    if (!ours) return [{ text: `lacks ${what}`, wanted: theirs.body }];
    if (theirs.type === "eds" && ours.type === "eds") {
      const [wanted, has] = [theirs, ours].map(({ body }) =>
        endpointsIn(body)
          .map(({ host, port }) => `${host}:${port}`)
          .sort(),
      );
      return [{ text: `has other endpoints for ${name}`, wanted, held: has }];
    }
    return fieldChanges(ours.body, theirs.body).flatMap(({ field, before, after }) =>
      INCOMPARABLE.test(field) ? [] : [{ text: `has another ${field} in ${what}`, wanted: after, held: before }],
    );
  });
}

export const warmingOf = ({ warming }: Dump): Shortfall[] =>
  warming.map(({ type, name, body }) => ({ text: `is still warming ${XDS[type].noun} ${name}`, held: body }));

type Holder = Pick<Lag, "stage" | "culprit" | "alternatives" | "who">;

export function lagOf(
  holder: Holder,
  shortfalls: readonly Shortfall[],
  { memory, isStanding }: Aim,
): Partial<Progress> {
  const lasting = lastingOf(shortfalls, memory.lacking[holder.who] ?? (isStanding ? [] : undefined));
  return {
    lags: lasting.length > 0 ? [{ ...holder, details: lasting.map(({ text }) => text) }] : [],
    lacking: { [holder.who]: rememberedAs(isStanding ? shortfalls : lasting) },
  };
}

/** Each connection to a replaced listener or filter chain serves one more request under the old rules. */
export function drainOf(holder: Holder, stats: Stats, { waitsForDrain, isStanding }: Aim): Partial<Progress> {
  const count = (name: string): number => Number(stats.get(`listener_manager.total_${name}_draining`) ?? 0);
  const draining = count("listeners") + count("filter_chains");
  if (draining === 0 || isStanding) return {};
  const detail = `still drains ${plural(draining, "old listener")}`;
  return waitsForDrain
    ? { lags: [{ ...holder, stage: "drain", details: [detail] }] }
    : {
        notes: [
          `Still draining: on ${holder.who}, an open connection may serve one more request under the old rules. --wait-for-drain waits for that.`,
        ],
      };
}
