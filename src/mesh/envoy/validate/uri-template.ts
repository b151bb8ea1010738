const VARIABLE = /\{([A-Za-z]\w{0,15})(?:=([^{}]+))?\}/g;
const MOST_VARIABLES = 5;

/** The variables of a path template such as /videos/{id}/{file=**}. Undefined where Envoy surely refuses it. */
export function templateVariables(template: string): string[] | undefined {
  const names = [...template.matchAll(VARIABLE)].map(([, name = ""]) => name);
  const globs = template.replace(VARIABLE, (_, __, pattern = "*") => pattern);
  const isValid =
    /^\/[!-~]*$/.test(globs) &&
    !/[{}?#]|\*\*.*\*/.test(globs) &&
    names.length <= MOST_VARIABLES &&
    new Set(names).size === names.length;
  return isValid ? names : undefined;
}
