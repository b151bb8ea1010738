import { beforeAll, describe, expect, test } from "vitest";
import { formatCommands } from "../../src/mesh/envoy/validate/formats.js";
import { asBootstrap, CASES } from "../rules/envoy/corpus.js";
import { lintBootstrap, lintCase, lintFiles, predictedLoss } from "../rules/envoy/linting.js";
import { YAML_FORMS } from "../rules/envoy/yaml-forms.js";
import { startJudge } from "./lint/judge.js";
import { mutation } from "./lint/mutations.js";
import { startEnvoy, validateBootstrap } from "./support/envoy.js";

const MUTATIONS = 1000;

const inGroups = (...groups) => CASES.filter(({ group }) => groups.includes(group));
const DECIDED = inGroups("fires", "passes");
const PUSHED = DECIDED.filter(({ type }) => type !== "bootstrap");

describe("over xDS", () => {
  let judge: Awaited<ReturnType<typeof startJudge>>;
  const tally = { accepted: 0, rejected: 0 };
  beforeAll(async () => {
    judge = await startJudge();
    return judge.stop;
  });

  test.each(PUSHED.map((each) => [each.name, each]))("%s", async (_, config) => {
    const { accepted, error, loses } = await judge.verdictOn(config);
    const predicted = predictedLoss(lintCase(config));
    expect(predicted === undefined, error).toBe(accepted);
    if (loses) expect(predicted).toBe(loses);
    tally[accepted ? "accepted" : "rejected"]++;
  });

  test("Envoy took at least 60 of those configs, and refused at least 60", () => {
    expect(Math.min(tally.accepted, tally.rejected)).toBeGreaterThanOrEqual(60);
  });

  test("Envoy has every format command that lint lets pass", async () => {
    const [config] = PUSHED.filter(({ name }) => name === "constraint-violated: a plain table");
    const lacking = [];
    for (const name of formatCommands().keys()) {
      const request_headers_to_add = [{ header: { key: "a", value: `%${name}(a)%` } }];
      const { error } = await judge.verdictOn({ ...config, resources: [{ name: "routes", request_headers_to_add }] });
      if (error.includes("Not supported field")) lacking.push(name);
    }
    expect(lacking).toEqual([]);
  });

  test("of seeded changes to good configs, lint rejects none that Envoy takes, and misses few", async () => {
    // A change could make a listener bind, so none may have an address beyond loopback.
    const isLocal = (each) => !JSON.stringify(each).includes("0.0.0.0");
    const good = PUSHED.filter((each) => each.group === "passes" && !predictedLoss(lintCase(each)) && isLocal(each));
    const [wrong, missed, rejected] = [[], [], []];
    for (let seed = 1; seed <= MUTATIONS; seed++) {
      const config = mutation(good, seed);
      const { accepted, error, loses } = await judge.verdictOn(config);
      const predicted = predictedLoss(lintCase(config));
      if (!accepted) rejected.push(config);
      if (predicted && (accepted || (loses ?? predicted) !== predicted)) wrong.push(config.name);
      if (!predicted && !accepted) missed.push(`${config.name}: ${error}`);
    }
    expect(wrong).toEqual([]);
    expect(rejected.length).toBeGreaterThan(MUTATIONS / 4);
    expect(missed.length, missed.join("\n")).toBeLessThan(rejected.length * 0.03);
  }, 600_000);
});

describe.concurrent("with --mode validate", () => {
  // Each run takes a while, so a third of the pushed cases stand for all. Envoy cannot parse text that has a type
  // outside its build, even an optional one, and lint leaves such a type unchecked.
  const cases = DECIDED.filter(
    ({ type, name }, index) => type === "bootstrap" || (type !== "sds" && index % 3 === 0 && !/elsewhere/.test(name)),
  );
  test.for(cases.map((each) => [each.name, asBootstrap(each)]))("%s", async ([, bootstrap], { expect }) => {
    const { accepted, error } = await validateBootstrap(bootstrap);
    expect(predictedLoss(lintBootstrap(bootstrap)), error).toBe(accepted ? undefined : "start");
  });

  test.for(YAML_FORMS)("%j", async ([text, isAccepted], { expect }) => {
    expect((await validateBootstrap(text)).accepted).toBe(isAccepted);
    expect(predictedLoss(lintFiles([text])) === undefined).toBe(isAccepted);
  });

  test.for(inGroups("depends").map((each) => [each.name, asBootstrap(each)]))(
    "this build, without flags, refuses %s",
    async ([, bootstrap], { expect }) => {
      expect((await validateBootstrap(bootstrap)).accepted).toBe(false);
    },
  );
});

test.each(inGroups("unvalidated").map((each) => [each.name, asBootstrap(each)]))(
  "Envoy validates %s, and does not run on it",
  async (_, bootstrap) => {
    expect((await validateBootstrap(bootstrap)).accepted).toBe(true);
    const running = async () => {
      const envoy = await startEnvoy(bootstrap);
      await envoy.settled().finally(envoy.stop);
    };
    await expect(running()).rejects.toThrow();
  },
);
