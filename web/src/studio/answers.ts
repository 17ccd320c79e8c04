// What the server answers, by route. src/studio/*_routes.cpp writes them.
import type { Content, Summary } from "../report/content";

export interface SimulatorKey {
  name: string;
  help: string;
  usual: number;
  low: number;
  high: number;
  whole: boolean;
  choices: string[];
}

export interface Workspace {
  folder: string;
  models: string[];
  builds: string[];
  searches: string[];
  fleets: string[];
  projects: string[];
  ports: string[];
  boards: { name: string; description: string; core: string }[];
  cores: string[];
  simulators: { name: string; help: string; keys: SimulatorKey[] }[];
}

export interface Project {
  text: string;
  saved: boolean;
  /** By "table.key". */
  values: Record<string, string | string[] | { literal: string }>;
  /** Only if it describes a search. */
  candidates?: number;
  problem?: string;
}

export interface Task {
  number: number;
  kind: string;
  state: "none" | "running" | "done" | "failed" | "cancelled";
  stage: string;
  step: string;
  done: number;
  total: number;
  /** Each one's number, and its loss in training and in validation. */
  epochs: [number, number, number][];
  error: string;
  seconds: number;
}

export interface Recordings {
  recordings: { file: string; labels: string[] }[];
  simulated: boolean;
  /** Whether the labels are in a list, so that folders' names no longer count. */
  listed: boolean;
  problem?: string;
}

/** As its row has it: in seconds or rows, and with no times for a whole recording. */
export interface Label {
  label: string;
  start?: number;
  end?: number;
  in_rows?: boolean;
  group?: string;
  split?: string;
}

/** In sample periods. */
export interface Span {
  from: number;
  to: number;
}

export interface Recording {
  /** 0 if it is unknown. */
  rate: number;
  periods: number;
  audio: boolean;
  channels: string[];
  all_channels: number;
  units: string;
  bins: number;
  decibels_per_shade: number;
  notes: string[];
  labels: (Label & Span)[];
}

export interface Split {
  method: string;
  rate: number;
  window: number;
  labels: string[];
  notes: string[];
  sides: { name: string; samples: number[]; files: string[] }[];
}

export interface Verdict {
  answers: { label: string; confidence: number }[];
  outputs: number[];
  angle?: number;
  seconds?: number;
  cycles?: number;
  caveat?: string;
}

export interface BenchRun {
  task?: string;
  labels?: string[];
  resolution?: number;
  truth?: string;
  truths?: string[];
  outline?: number[][];
  /** The spectrum is in degrees, and decibels below its peak. */
  music?: { angle: number; spectrum: [number, number][] };
  host: Verdict;
  device: Verdict;
  identical: boolean;
}

export interface FleetNode {
  node: string;
  board: string;
  place: number;
  running: string;
  wanted: string;
  state: string;
  problem: string;
  last_seen: string | null;
  rssi: number | null;
  snr: number | null;
  dropped: number;
  latitude: number | null;
  longitude: number | null;
}

export interface Fleet {
  /** One for each model of each node. */
  nodes: FleetNode[];
  readings: Record<string, { time: number; values: number[] }>;
  deployment: { number: number; states: Record<string, number> } | null;
  /** The closest zoom that the folder has tiles for. */
  tiles: number | null;
}

export interface Detections {
  step: number;
  series: Record<string, [number, number][]>;
  nodes: Record<string, number>;
}

export interface Twin {
  detections: Detections;
  readings: { step: number; series: [number, number][][] };
  installs: { place: number; number: number; model: string; state: string }[];
}

export interface Answers {
  workspace: Workspace;
  project: Project;
  task: Task;
  cancel: Task;
  page: Content;
  firmware: ArrayBuffer;
  recordings: Recordings;
  recording: Recording;
  extremes: ArrayBuffer;
  spectrogram: ArrayBuffer;
  sound: ArrayBuffer;
  labels: unknown;
  upload: unknown;
  split: Split;
  model: { takes_recordings: boolean; rate: number; simulator?: string; settings?: Record<string, number> };
  bench: BenchRun;
  "array-model": { model: string; trained: boolean };
  fleet: Fleet;
  twin: Twin;
  detections: Detections;
  deploy: { summary: Summary; changes: number };
  tile: ArrayBuffer;
}
