/** Each 2.x release, and the edge release that it was cut from. */
const RELEASES: readonly [minor: number, edge: number][] = [
  [20, 26_06_03],
  [19, 25_10_07],
  [18, 25_04_04],
  [17, 24_11_08],
  [16, 24_08_02],
  [15, 24_02_04],
];

/** The x of the newest 2.x that a version such as edge-26.6.3 or stable-2.14.10 includes. 14 stands for any older edge. */
export function minorVersion(version: string | undefined): number | undefined {
  const [, minor] = /^(?:\w+-)?v?2\.(\d+)/.exec(version ?? "") ?? [];
  if (minor) return Number(minor);
  const [, year, month, build] = /^edge-(\d+)\.(\d+)\.(\d+)/.exec(version ?? "") ?? [];
  if (!year) return undefined;
  const edge = Number(year) * 1_00_00 + Number(month) * 1_00 + Number(build);
  return RELEASES.find(([, cutFrom]) => edge >= cutFrom)?.[0] ?? 14;
}
