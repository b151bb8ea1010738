/** The validator that judges a group's kinds, as it starts a sentence. */
export function validatorTitle(group: string): string {
  if (group.endsWith("istio.io")) return "Istio's validator";
  return group === "linkerd.io" ? "Linkerd's sp-validator" : "Linkerd's policy-validator";
}
