import { parseClusterName } from "../../../mesh/istio/declared.js";
import { holdsHost, portsOf, registrantOf } from "../../../mesh/istio/hosts.js";
import { refOf, shortName, withField } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { danglingBranches, type NamedBranch, referrerOf } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";

function hostAdvice({ hop, name: { host } }: NamedBranch, written: string): string {
  const known = unique(hop.config.all("cds").flatMap(({ name }) => parseClusterName(name)?.host ?? []));
  const [label] = host.split(".");
  const namesakes = known.filter((each) => each.startsWith(`${written}.`) || each === written);
  if (namesakes.length > 0)
    return `Only a name without a dot is completed, and with the route's own namespace. Write ${listOf(namesakes, 3)}.`;
  const siblings = known
    .filter((each) => each.endsWith(host.slice(label?.length)))
    .map((each) => each.split(".")[0] ?? "");
  return `${suggestion(label ?? "", siblings)}Correct the host, or create a Service or ServiceEntry for it.`;
}

export const routeHostMissing = defineRule({
  id: "istio/route-host-missing",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: ["istio/cluster-missing"],
  page: {
    title: "A route names a host or a port that does not exist",
    cause:
      "No Service or ServiceEntry declares it, so there is no cluster, and calls on the route get 503 NC. A short name means a Service in the VirtualService's own namespace, and `web.shop` means no Service at all. The port is the Service's, not the container's.",
    fix: "Write the host's full name and one of its ports.",
  },
  subjects: only(danglingBranches, ({ hop, name }) => !holdsHost(hop, name)),
  check(branch, evidence) {
    const { name, call } = branch;
    const referrer = referrerOf(branch, evidence);
    if (!referrer) return [];
    const registrant = registrantOf(name.host, call, evidence);
    const { ref, destination } = referrer;
    if (!registrant) {
      return [
        {
          culprit: withField(ref, `${ref.field}.host`),
          ...deadBranch(branch, `The route's host ${name.host} does not exist`),
          evidence: [fromKubernetes(`no Service or ServiceEntry declares ${name.host}`)],
          help: hostAdvice(branch, destination.host ?? ""),
        },
      ];
    }
    if (portsOf(registrant).includes(name.port)) return [];
    const owner = refOf(registrant, "spec.ports");
    return [
      {
        culprit: withField(ref, `${ref.field}.port`),
        alternatives: [owner],
        ...deadBranch(branch, `${shortName(owner)} has no port ${name.port}`),
        evidence: [fromKubernetes(`its ports are ${listOf(portsOf(registrant).map(String)) || "none"}`)],
        help: destination.port
          ? "Name one of its own ports, and not the container's."
          : "With no port named, the route uses the one that was dialled. Name one of the host's ports.",
      },
    ];
  },
});
