export function amount(value: number, digits = 4): string {
  const most = Math.abs(value) >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", most);
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(1)} %`;
}

export function counted(count: number, noun: string): string {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(seconds: number): string {
  if (seconds < 1e-3) return `${amount(seconds * 1e6, 3)} µs`;
  if (seconds < 1) return `${amount(seconds * 1e3, 3)} ms`;
  if (seconds < 120) return `${amount(seconds, 3)} s`;
  if (seconds < 3600) return `${amount(seconds / 60, 3)} min`;
  return seconds < 86400 ? `${amount(seconds / 3600, 3)} h` : `${amount(seconds / 86400, 3)} d`;
}

export function utc(secondsSince1970: number): string {
  return new Date(secondsSince1970 * 1000).toISOString().slice(0, 16).replace("T", " ");
}

export type Range = [number, number];

/** Of the finite values. Spreading them into Math.min would overflow the stack on a long list. */
export function extent(values: Iterable<number | null>): Range {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null || !Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 1];
}
