// What a report page holds. src/project/page.cpp writes it.
import type { Series } from "../charts/Chart";

export const PAGE_FORMAT_VERSION = 1;

/** The first is the heading. */
export type Rows = string[][];
export type Summary = [string, string][];

export interface Mistake {
  row: number;
  column: number;
  file: string;
  /** In seconds, or where there is no rate in samples. */
  start?: number;
  end?: number;
  start_sample?: number;
  end_sample?: number;
  label: string;
  given: string;
  confidence: number;
  outline: number[][];
}

export interface Finalist {
  number: number;
  title: string;
  /** 0 if it was too large to measure. */
  cost: number;
  low: number;
  mean: number;
  high: number;
  fits: boolean;
  on_front: boolean;
  recommended: boolean;
}

export interface TableBlock {
  rows: Rows;
  bars?: { column: number; shares: number[] };
}
export interface ConfusionBlock {
  labels: string[];
  counts: number[][];
  mistakes: Mistake[];
}
export interface ParetoBlock {
  x: string;
  y: string;
  marks: Finalist[];
  rows: Rows;
}
export interface HeatBlock {
  x: string;
  y: string;
  end: number;
  cell_height: number;
  columns: number[][];
}

export type Block =
  | ({ kind: "table" } & TableBlock)
  | ({ kind: "confusion" } & ConfusionBlock)
  | ({ kind: "pareto" } & ParetoBlock)
  | ({ kind: "heat" } & HeatBlock)
  | { kind: "chart"; x: string; y: string; choices?: string[]; series: Series[] };

export interface Figure {
  name: string;
  value: string;
  note: string;
}

export interface Content {
  version: number;
  title: string;
  figures: Figure[];
  summary: Summary;
  sections: { title: string; explanation: string; blocks: Block[] }[];
}
