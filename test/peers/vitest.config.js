import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    dir: "test/peers",
    // Not `.test.ts`, so that `npm test` needs only Node.
    include: ["**/*.peers.ts"],
    globalSetup: ["test/peers/support/install.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
