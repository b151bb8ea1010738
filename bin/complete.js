#!/usr/bin/env node
// kubectl runs kubectl_complete-meshdx to complete what follows `kubectl meshdx`.
process.argv.splice(2, 0, "__complete");
require("./meshdx.js");
