import { expect, onTestFinished, test } from "vitest";
import { JWT_CASES, jwtListener } from "../support/jwt-cases.js";
import { startEnvoy } from "./support/envoy.js";

test("a real Envoy gives each token the status that the trace is tested for", async () => {
  const envoy = await startEnvoy({ static_resources: { listeners: [jwtListener()] } });
  onTestFinished(envoy.stop);
  await envoy.settled();
  const port = await envoy.listenerPort("in");
  const answers = await Promise.all(
    JWT_CASES.map(async ({ name, path, headers }) => [
      name,
      (await fetch(`http://127.0.0.1:${port}${path}`, { headers })).status,
    ]),
  );
  expect(answers).toEqual(JWT_CASES.map(({ name, status }) => [name, status]));
});
