import type { FilterSpec, HeaderModifierSpec } from "../../evidence/gateway-api.js";

/** Values are left out: they are recorded only as digests. */
type HeaderChanges = { added: string[]; set: string[]; removed: string[] };

export type Filter =
  | ({ type: "request-headers" } & HeaderChanges)
  | ({ type: "response-headers" } & HeaderChanges)
  | { type: "redirect"; status: number }
  /** The proxy answers by itself. `status` is an HTTP code, a gRPC code's name, or "reset". */
  | { type: "failure"; status: string; message: string };

const lowerCase = (names: string[]): string[] => names.map((name) => name.toLowerCase());

export function headerFilter(
  type: "request-headers" | "response-headers",
  {
    add = [],
    set = [],
    remove = [],
  }: { add?: { name: string }[]; set?: { name: string }[] } & Pick<HeaderModifierSpec, "remove">,
): Filter {
  const names = (headers: { name: string }[]): string[] => lowerCase(headers.map(({ name }) => name));
  return { type, added: names(add), set: names(set), removed: lowerCase(remove) };
}

export function declaredFilters(specs: readonly FilterSpec[] = []): Filter[] {
  return specs.flatMap(({ requestHeaderModifier, responseHeaderModifier, requestRedirect }): Filter[] => {
    if (requestHeaderModifier) return [headerFilter("request-headers", requestHeaderModifier)];
    if (responseHeaderModifier) return [headerFilter("response-headers", responseHeaderModifier)];
    return requestRedirect ? [{ type: "redirect", status: requestRedirect.statusCode ?? 301 }] : [];
  });
}

export function failureOf(filters: readonly Filter[]): Extract<Filter, { type: "failure" }> | undefined {
  return filters.find((filter) => filter.type === "failure");
}

export function redirectOf(filters: readonly Filter[]): Extract<Filter, { type: "redirect" }> | undefined {
  return filters.find((filter) => filter.type === "redirect");
}
