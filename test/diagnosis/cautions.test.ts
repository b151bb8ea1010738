import { expect, test } from "vitest";
import * as w from "../support/world.js";
import { outlineOf, validateIn } from "../support/world-change.js";

const to = (targetPort: number | string) => w.service("web", { port: { targetPort } });
const declaring = (ports) => w.deploy("web", { containers: [{ name: "app", ports }] });

test.each<[string, w.Step[], ...string[]]>([
  ["that the pods do not declare", [to(80)], "warning kube/target-port-undeclared Service/web"],
  ["that they declare", [to(8080)]],
  ["that the same files give them", [to(80), declaring([{ containerPort: 80 }])]],
  ["of pods that declare none", [to(80), declaring([])]],
])("a target port %s", (_, files, ...expected) => {
  expect(outlineOf(validateIn([], files))).toEqual(expected);
});
