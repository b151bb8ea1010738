import type { CertifyQuestion, IdentityQuestion } from "../evidence/linkerd/identity-question.js";
import { type Install, identityOf, podIdentity, USUAL_NAMESPACE } from "../mesh/linkerd/install.js";
import { unique } from "../support/collections.js";
import { UsageError } from "../support/errors.js";
import { listOf } from "../support/text.js";
import type { IdentitySubjects } from "./identity-subjects.js";

const USUAL_TRUST_DOMAIN = "cluster.local";
const PASS_NAME = "Pass --name ACCOUNT.NAMESPACE.serviceaccount.identity.linkerd.cluster.local, or a workload.";

/** From --name, else from the target's pods, else from the token. Without Kubernetes a stock install is assumed. */
export function identityToCertify(
  { about, meshNamespace }: IdentityQuestion,
  { name, claims: { account } }: CertifyQuestion,
  subjects: IdentitySubjects | undefined,
): string {
  if (name) return name;
  if (about && subjects) {
    const [only, ...more] = unique(subjects.pods.map((pod) => podIdentity(subjects.install, pod)));
    if (only && more.length > 0)
      throw new UsageError(`The target's pods have several identities: ${listOf([only, ...more])}.`, PASS_NAME);
    if (only) return only;
    throw new UsageError("The target has no pod to take the identity from.", "Leave it out: the token names one too.");
  }
  if (!account)
    throw new UsageError("The token does not name a ServiceAccount, so the identity is unknown.", PASS_NAME);
  const install: Pick<Install, "namespace" | "trustDomain"> = subjects?.install ?? {
    namespace: meshNamespace ?? USUAL_NAMESPACE,
    trustDomain: USUAL_TRUST_DOMAIN,
  };
  return identityOf(install, account.namespace, account.name);
}
