import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    dir: "test/live",
    // Not `.test.ts`, so that `npm test` never picks up a file that needs the lab.
    include: ["**/*.live.ts"],
    reporters: ["verbose"],
    // Each file breaks the control plane in its own way.
    fileParallelism: false,
    maxConcurrency: 2,
    // Longer than the limits on a scenario's own steps, so that a test is never abandoned before it has cleared up.
    testTimeout: 30 * 60_000,
  },
});
