import type { Attempt } from "../../evidence/attempt.js";
import { derived } from "../../evidence/evidence.js";
import type { Change } from "../../evidence/manifest.js";
import { type Verdict, verdictsOf } from "../../mesh/admission/verdict.js";
import { uniqueBy } from "../../support/collections.js";
import type { Subject, Subjects } from "../rule.js";

/** What kept the cluster from judging an object is reported beside the object's own faults, not in their place. */
export const verdicts: Subjects<Subject & { all: Verdict[] }, Change> = {
  find: derived((change: Change): Attempt<Subject & { all: Verdict[] }>[] => {
    const all = verdictsOf(change);
    const obstacles = uniqueBy(
      all.flatMap((verdict) => verdict.obstacles),
      ({ what }) => what,
    );
    const found = all.length > 0 ? [{ ok: true as const, value: { scope: "write/", all } }] : [];
    return [...found, ...obstacles.map((obstacle) => ({ ok: false as const, obstacle }))];
  }),
};
