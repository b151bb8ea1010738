import { type Command, Option } from "commander";
import type { DemoFlags } from "../commands/demo.js";
import type { DiagnoseFlags } from "../commands/diagnose.js";
import type { ExplainFlags } from "../commands/explain.js";
import type { ReportFlags } from "../commands/reporting.js";
import { addChangeCommands } from "./change.js";
import { addCheck } from "./check.js";
import { addDiff } from "./diff.js";
import {
  addClusterOptions,
  addReportOptions,
  EXIT_CODES,
  examples,
  meshOption,
  outputOption,
  type Run,
  repeated,
} from "./options.js";
import { addPlainEnvoyOptions } from "./plain-envoy.js";
import { addValidate } from "./validate.js";

const TARGETS = `
Targets:
  http://web/books  grpc://web:9090/shop.Books/List  tcp://db:5432  web-0.web:8080
                    one call, as the caller dials it (h2c:// is HTTP/2, https:// is TCP)
  svc/NAME[:PORT]   every route of a Service
  deploy/NAME       a workload's proxies, its Services and what it calls
                    (or sts/, ds/, job/, pod/; each NAME[.NAMESPACE])`;

function addDiagnose(program: Command, run: Run): void {
  const command = program
    .command("diagnose")
    .summary("say why a call fails, and which object to edit")
    .description(
      "Say why a call fails, and which object to edit. It reads and port-forwards; it sends no application request and changes nothing.",
    )
    .argument("<target>", "a call, a Service or a workload")
    .optionsGroup("The call:")
    .option("--from <workload>", "the caller, such as deploy/client; -n is then its namespace")
    .option("-X, --method <method>", "its HTTP method (default: GET)")
    .option("-H, --header <header>", "one of its headers, as 'name: value' (repeatable)", repeated)
    .option(
      "--status <status>",
      "what the caller saw: an HTTP code, a gRPC code's name, reset, timeout or an Envoy response flag",
    )
    .addOption(
      new Option(
        "-f, --filename <path>",
        "the objects that should be in force: a file, a folder, or - (repeatable; --timeout is then 60s)",
      )
        .argParser(repeated)
        .implies({ timeout: 60_000 }),
    );
  addClusterOptions(command).addOption(meshOption("the mesh, in place of detection"));
  const isForOneEnvoy = addPlainEnvoyOptions(command);
  addReportOptions(command)
    .addHelpText("after", TARGETS)
    .addHelpText(
      "after",
      examples(
        "meshdx diagnose http://web/books --from deploy/client -n shop",
        "meshdx diagnose http://web/orders -X POST -H 'x-canary: 1' --from deploy/client --status 403",
        "meshdx diagnose grpc://books:9090/shop.Books/List --from deploy/web --save incident.json",
        "meshdx diagnose http://web/books --from deploy/client -f profile.yaml",
        "meshdx diagnose svc/web -n shop -o junit --fail-on warning",
        "meshdx diagnose deploy/web -n shop",
        "meshdx diagnose http://localhost:10000/books --admin localhost:9901",
      ),
    )
    .addHelpText("after", `\n${EXIT_CODES}`)
    .action((target: string, flags: DiagnoseFlags) =>
      run(async (host) =>
        isForOneEnvoy(flags)
          ? (await import("../commands/xds/diagnose.js")).diagnoseEnvoy(target, flags, host)
          : (await import("../commands/diagnose.js")).diagnose(target, flags, host),
      ),
    );
}

export function addJudgingCommands(program: Command, run: Run): void {
  addDiagnose(program, run);
  addCheck(program, run);
  addValidate(program, run);
  addChangeCommands(program, run);
  addDiff(program, run);

  addReportOptions(
    program
      .command("replay")
      .description("judge a saved recording again, offline")
      .argument("<file>", "a file that --save wrote"),
  )
    .addHelpText(
      "after",
      `${examples("meshdx replay incident.json", "meshdx replay incident.json -o markdown > postmortem.md")}\n\n${EXIT_CODES}`,
    )
    .action((file: string, flags: ReportFlags) =>
      run(async (host) => (await import("../commands/replay.js")).replay(file, flags, host)),
    );

  program
    .command("explain")
    .description("print a rule's page, or list the rules")
    .argument("[rule]", "the id in a finding's brackets")
    .addOption(outputOption("text", "json", "yaml", "markdown"))
    .addHelpText("after", examples("meshdx explain", "meshdx explain linkerd/override-target-missing"))
    .action((rule: string | undefined, flags: ExplainFlags) =>
      run(async (host) => (await import("../commands/explain.js")).explain(rule, flags, host)),
    );

  program
    .command("demo")
    .description("diagnose bundled recordings of real incidents; needs no cluster")
    .argument("[incident]", "one incident, by the name in its heading")
    .addOption(outputOption("text", "json", "yaml"))
    .addHelpText("after", examples("meshdx demo", "meshdx demo authn-typo"))
    .action((name: string | undefined, flags: DemoFlags) =>
      run(async (host) => (await import("../commands/demo.js")).demo(name, flags, host)),
    );
}
