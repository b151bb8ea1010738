import { connect } from "./lab.js";
import { testScenarios } from "./scenario-tests.js";

await testScenarios("linkerd", await connect("linkerd"));
