export const BEHAVIOR = {};
