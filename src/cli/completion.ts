import { Argument, type Command, type Option } from "commander";
import { EXIT } from "../support/errors.js";
import { examples, type Run } from "./options.js";

// Each script hands the typed words back to meshdx, so that it never goes out of date. The answer has the form that
// kubectl expects of a plugin: a candidate a line, then ":4", or ":0" where the shell should offer files.

export const COMPLETE = "__complete";

const SCRIPTS = {
  bash: `_meshdx() {
  local line=\${COMP_LINE:0:COMP_POINT} words answer
  # COMP_WORDS would split --output=json and web:80.
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  answer=$(meshdx ${COMPLETE} "\${words[@]:1}" 2>/dev/null)
  [[ $answer == *:0 ]] && compopt -o default 2>/dev/null
  COMPREPLY=($(sed '$d; s/^--[^=]*=//' <<<"$answer"))
}
complete -F _meshdx meshdx kubectl-meshdx
`,
  zsh: `#compdef meshdx kubectl-meshdx
_meshdx() {
  local -a lines=("\${(@f)$(meshdx ${COMPLETE} "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ $lines[-1] == :0 ]]; then
    compset -P '--*='
    _files
  else
    compadd -- $lines[1,-2]
  fi
}
if [[ $funcstack[1] == _meshdx ]]; then _meshdx; else compdef _meshdx meshdx kubectl-meshdx; fi
`,
  fish: `function __meshdx
  set -l word (commandline -ct)
  set -l lines (meshdx ${COMPLETE} (commandline -opc)[2..] "$word" 2>/dev/null)
  if test "$lines[-1]" = :0
    __fish_complete_path "$word"
  else
    string match -v -- ':*' $lines
  end
end
complete -c meshdx -f -a '(__meshdx)'
complete -c kubectl-meshdx -w meshdx
`,
};

/** Values are known by the placeholder that the help shows for them. */
const TAKES_FILE = /^(file|path|place|a|b)\b/;
const placeholderOf = ({ flags }: Option): string | undefined => /<(.*)>/.exec(flags)?.[1];

type Offer = readonly string[] | "files" | "rules";

const offerFor = (placeholder: string, choices: readonly string[] = []): Offer =>
  TAKES_FILE.test(placeholder) ? "files" : placeholder === "rule" ? "rules" : choices;

function offerAfter(program: Command, before: readonly string[], isFlag: boolean): Offer {
  let [command, given] = [program, 0];
  let open: Option | undefined;
  for (const word of before) {
    const isValue = open !== undefined;
    open = isValue
      ? undefined
      : command.options.find((each) => [each.short, each.long].includes(word) && placeholderOf(each));
    if (isValue || word.startsWith("-")) continue;
    const child = command.commands.find((each) => each.name() === word);
    if (child) command = child;
    else if (word !== "help") given++;
  }
  if (open) return offerFor(placeholderOf(open) ?? "", open.argChoices);
  const help = command.createHelp();
  if (isFlag) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  if (command.commands.length > 0) return help.visibleCommands(command).map((each) => each.name());
  const last = command.registeredArguments.at(-1);
  const argument = last?.variadic ? last : command.registeredArguments[given];
  return argument ? offerFor(argument.name(), argument.argChoices) : [];
}

/** The last of `words` is the one that is being typed. */
export async function completionOf(
  program: Command,
  words: readonly string[],
  ruleIds: () => Promise<string[]>,
): Promise<string> {
  const [, flag, start = ""] = /^(?:(--[^=]+)=)?(.*)$/s.exec(words.at(-1) ?? "") ?? [];
  const offer = offerAfter(program, [...words.slice(0, -1), ...(flag ? [flag] : [])], !flag && start.startsWith("-"));
  if (offer === "files") return ":0\n";
  const candidates = (offer === "rules" ? await ruleIds() : offer).filter((each) => each.startsWith(start));
  return `${candidates.map((each) => `${flag ? `${flag}=` : ""}${each}\n`).join("")}:4\n`;
}

export function addCompletion(program: Command, run: Run): void {
  program
    .command("completion")
    .description("print the script that completes commands, flags and rule ids in a shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .addHelpText(
      "after",
      examples(
        "meshdx completion bash > ~/.local/share/bash-completion/completions/meshdx",
        'meshdx completion zsh > "$fpath[1]/_meshdx"',
        "meshdx completion fish > ~/.config/fish/completions/meshdx.fish",
      ),
    )
    .action((shell: keyof typeof SCRIPTS) => run((host) => host.out(SCRIPTS[shell]).then(() => EXIT.healthy)));
}
