import { ASKERS, BACKEND } from "../../rules/envoy/corpus.js";
import { adsBootstrap, startScriptedEnvoy } from "../support/envoy.js";
import { loopback } from "../support/resources.js";

const ANSWER_MS = 10_000;
const CANARIES = {
  lds: { name: "canary", address: loopback(0), filter_chains: [{}] },
  cds: { name: "canary" },
};

function bootstrap(port) {
  const base = adsBootstrap(port);
  base.static_resources.clusters.push(BACKEND);
  return base;
}

/** A real Envoy that is given one config after another, and is emptied in between. */
export async function startJudge() {
  let envoy = await startScriptedEnvoy(bootstrap);
  async function verdictOn({ type, resources }) {
    const [askerType, asker] = ASKERS[type] ?? [];
    // The answer to CDS waits for the endpoints, which are pushed next.
    const asked = asker && envoy.push(askerType, [asker], ANSWER_MS);
    asked?.catch(() => {});
    if (askerType === "lds") await asked;
    // A good resource beside the bad one shows whether the whole response was lost.
    const canary = CANARIES[type];
    const { accepted, error } = await envoy.push(type, canary ? [...resources, canary] : resources, ANSWER_MS);
    const kept = canary && !accepted && (await envoy.admin(type === "lds" ? "/listeners" : "/clusters"));
    await asked;
    const loses = typeof kept === "string" ? (kept.includes("canary::") ? "resource" : "response") : undefined;
    return { accepted, error, loses };
  }
  return {
    stop: () => envoy.stop(),
    async verdictOn(config) {
      let verdict: Awaited<ReturnType<typeof verdictOn>> | undefined;
      try {
        verdict = await verdictOn(config);
        return verdict;
      } finally {
        // After it has rejected a hash ring or a Maglev table, Envoy answers CDS no more.
        if (verdict && !/ring hash|maglev/.test(verdict.error))
          await envoy.push(ASKERS[config.type]?.[0] ?? config.type, []);
        else {
          await envoy.stop();
          envoy = await startScriptedEnvoy(bootstrap);
        }
      }
    },
  };
}
