import { ISTIO_RULES } from "../../../../src/rules/index.js";
import { SHOP } from "../../../support/istio-objects.js";
import { testAlone } from "../../../support/object-cases.js";
import { ISTIO_OBJECT_CASES } from "./index.js";

testAlone(ISTIO_RULES, ISTIO_OBJECT_CASES, SHOP);
