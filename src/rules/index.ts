import type { ValidatorQuestion } from "../evidence/admission/question.js";
import type { EnvoyQuestion } from "../evidence/envoy/question.js";
import type { Change } from "../evidence/manifest.js";
import { compareText } from "../support/collections.js";
import * as change from "./change/index.js";
import { resourceNotServed } from "./envoy/behavior/resource-not-served.js";
import * as envoyCall from "./envoy/call-index.js";
import * as envoyConfig from "./envoy/config-index.js";
import { istioAnnotationInvalid } from "./istio/behavior/annotation-invalid.js";
import * as istio from "./istio/index.js";
import { istioCallersLockedOut } from "./istio/policy/callers-locked-out.js";
import { targetPortUndeclared } from "./kube/behavior/target-port-undeclared.js";
import * as validators from "./kube/validator-index.js";
import { notWritten } from "./kube/write/not-written.js";
import * as write from "./kube/write-index.js";
import { linkerdAnnotationInvalid } from "./linkerd/behavior/annotation-invalid.js";
import * as linkerd from "./linkerd/index.js";
import { linkerdCallersLockedOut } from "./linkerd/policy/callers-locked-out.js";
import { rulesNamed } from "./lookup.js";
import type { Rule, RuleInfo } from "./rule.js";

const inOrder = <R extends RuleInfo>(...rules: R[]): readonly R[] => rules.sort((a, b) => compareText(a.id, b.id));

export const LINKERD_RULES: readonly Rule[] = inOrder(...Object.values(linkerd));
export const ISTIO_RULES: readonly Rule[] = inOrder(...Object.values(istio));
export const ENVOY_CALL_RULES: readonly Rule<EnvoyQuestion>[] = inOrder(...Object.values(envoyCall));
export const WRITE_RULES: readonly Rule<Change>[] = inOrder(...Object.values(write));
export const ANNOTATION_RULES: readonly Rule<Change>[] = [linkerdAnnotationInvalid, istioAnnotationInvalid];
/** Doubts that would be noise in a sweep, and are worth raising about what has just been written. */
export const CAUTION_RULES: readonly Rule<Change>[] = [targetPortUndeclared];
export const LOCKOUT_RULES: readonly Rule<Change>[] = [linkerdCallersLockedOut, istioCallersLockedOut];
/** `gate` and `guard` raise these, from more than one look. */
export const CHANGE_RULES: readonly RuleInfo[] = inOrder(...Object.values(change));
/** Those of WRITE_RULES that need no change, and so serve `check`. */
export const VALIDATOR_RULES: readonly Rule<ValidatorQuestion>[] = inOrder(...Object.values(validators));

/** The whole catalogue. Linkerd's come first, so that a short id that several meshes share means Linkerd's. */
export const RULES: readonly RuleInfo[] = [
  ...LINKERD_RULES,
  ...ISTIO_RULES,
  ...inOrder<RuleInfo>(...WRITE_RULES, notWritten),
  ...ANNOTATION_RULES,
  ...CAUTION_RULES,
  ...LOCKOUT_RULES,
  ...CHANGE_RULES,
  ...inOrder<RuleInfo>(resourceNotServed, ...ENVOY_CALL_RULES, ...Object.values(envoyConfig)),
];

export const findRules = (id: string): [RuleInfo, ...RuleInfo[]] => rulesNamed(id, RULES);
