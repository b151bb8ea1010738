import { basename } from "node:path";
import { parse } from "acorn";
import { simple } from "acorn-walk";

// esbuild turns every import into a property that is read through a getter at each use. Setting those up is a fifth of
// a start-up. Chunks import each other without cycles, so a name that never changes can be a plain constant.

function chunkOf(text) {
  const program = parse(text, { ecmaVersion: "latest", sourceType: "module" });
  const changing = new Set();
  simple(program, {
    AssignmentExpression: ({ left }) => changing.add(left.name),
    UpdateExpression: ({ argument }) => changing.add(argument.name),
  });
  // A module that is set up on demand declares its names without values.
  for (const { declarations = [] } of program.body)
    for (const { id, init } of declarations) if (!init) changing.add(id.name);
  const imports = program.body.filter(({ type, source }) => type === "ImportDeclaration" && source.value[0] === ".");
  for (const { specifiers } of imports) for (const { local } of specifiers) changing.add(local.name);
  const exports = program.body.find(({ type }) => type === "ExportNamedDeclaration");
  const constants = new Set(
    exports?.specifiers.filter(({ local }) => !changing.has(local.name)).map(({ exported }) => exported.name),
  );
  return { text, imports, exports, constants };
}

function importText({ source, specifiers }, { constants }) {
  const named = (isConstant, link) =>
    specifiers
      .filter(({ imported }) => constants.has(imported.name) === isConstant)
      .map(({ imported, local }) => `${imported.name} ${link} ${local.name}`);
  const [fixed, live] = [named(true, ":"), named(false, "as")];
  return `var { ${fixed} } = require(${source.raw});${live.length > 0 ? `import { ${live} } from ${source.raw};` : ""}`;
}

function exportText({ specifiers }, constants) {
  const fields = specifiers.map(({ exported: { name }, local }) =>
    constants.has(name) ? `${name}: ${local.name}` : `get ${name}() { return ${local.name}; }`,
  );
  return `module.exports = { ${fields} };`;
}

/** Takes esbuild's chunks, and gives them with `require` and `module.exports` for what they share. */
export function linked(files) {
  const chunks = new Map(files.map(({ path, text }) => [`./${basename(path)}`, { path, ...chunkOf(text) }]));
  return [...chunks.values()].map(({ path, text, imports, exports, constants }) => {
    const edits = [
      ...imports.map((node) => [node, importText(node, chunks.get(node.source.value))]),
      ...(exports ? [[exports, exportText(exports, constants)]] : []),
    ];
    return {
      path,
      text: edits.reduceRight((code, [{ start, end }, put]) => code.slice(0, start) + put + code.slice(end), text),
    };
  });
}
