import { defineRule } from "../../rule.js";
import { endingDraft, endings, scopeOf } from "../call-subjects.js";

export const callFilterMissing = defineRule({
  id: "envoy/call-filter-missing",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["held"],
  page: {
    title: "A filter's config has not arrived",
    cause: "The filter takes its config over ECDS and has no default, so Envoy fails every call that reaches it.",
    fix: "Serve an extension config with the filter's name, or give the filter a default_config.",
  },
  subjects: endings("filter-missing"),
  check(subject) {
    const name = String(Reflect.get(subject.ending.place?.value ?? {}, "name"));
    const draft = endingDraft(
      subject,
      subject.ending,
      "Serve a config of that name over ECDS, or add a default_config.",
    );
    return [{ ...draft, scopes: [scopeOf({ type: "ecds", name })] }];
  },
});
