import { scaleLinear } from "d3-scale";

/** The style sheet has this many, which colour-blind readers can tell apart. */
const CATEGORIES = 8;

export function category(index: number): string {
  return `var(--category-${index % CATEGORIES})`;
}

/** From dark to bright, with lightness rising all the way, for a share from 0 to 1. */
export const glow = scaleLinear<string>()
  .domain([0, 0.3, 0.55, 0.8, 1])
  .range(["#0d1024", "#46297c", "#b43f78", "#f59044", "#fcf3b5"])
  .clamp(true);
