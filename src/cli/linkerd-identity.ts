import { type Command, Option } from "commander";
import type { IdentityFlags } from "../commands/linkerd/identity.js";
import { addLinkerdOptions, addressOption } from "./linkerd.js";
import { addExamples, duration, durationOption, type Run } from "./options.js";

export function addIdentity(group: Command, run: Run): void {
  const command = group
    .command("identity")
    .summary("show trust anchors, the issuer and proxies' certificates")
    .description(
      "Show the trust anchors, the issuer and each proxy's certificate, with expiry and mismatches. It reads no Secret, and only --certify has a certificate issued.",
    )
    .argument("[target]", "svc/NAME, a workload or a host (default: every meshed pod in the namespace)")
    .option("--from <workload>", "a caller, whose proxies must trust the target's; -n is then its namespace")
    .addOption(addressOption("identity", "linkerd-identity.linkerd:8080"))
    .optionsGroup("Issuing a certificate:")
    .option(
      "--certify",
      "this issues a real certificate, for a new key in memory, and checks its chain; the key and the token are never printed or saved",
    )
    .option("--token-file <file>", "a ServiceAccount token for the audience identity.l5d.io")
    .option("--name <identity>", "the identity to ask for (default: the target's, or else the token's)")
    .option("--trust-anchors <file>", "PEM roots to verify against (default: the mesh's; none with --identity)")
    .optionsGroup("Watching:")
    .option("--watch", "print each change until Ctrl-C; one JSON object a line under -o json")
    .addOption(
      new Option("--interval <duration>", "the pause between looks").argParser(duration).default(10_000, "10s"),
    )
    .addOption(durationOption("stop watching after this long"));
  addExamples(
    addLinkerdOptions(command),
    "meshdx linkerd identity -n shop",
    "meshdx linkerd identity svc/web --from deploy/client -n shop --watch",
    "meshdx linkerd identity deploy/web -n shop --certify --token-file token",
    "meshdx linkerd identity --identity linkerd-identity.linkerd:8080 --certify --token-file token --trust-anchors ca.crt",
  ).action((target: string | undefined, flags: IdentityFlags) =>
    run(async (host) => (await import("../commands/linkerd/identity.js")).identity(target, flags, host)),
  );
}
