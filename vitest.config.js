import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // The live tests are named *.live.ts and have their own config.
    include: ["test/**/*.test.ts"],
    // Many tests start the built command, which a busy machine slows down many times over.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
