/** What `check` asks of the admission webhooks. */
export interface ValidatorQuestion {
  /** Those in scope. */
  namespaces: readonly string[];
}
