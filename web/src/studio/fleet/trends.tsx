import type { JSX } from "preact";
import { Chart } from "../../charts/Chart";
import { category } from "../../charts/colours";
import { duration } from "../../charts/format";
import type { Detections, Twin } from "../answers";
import type { Option } from "../controls";

export const PERIODS: Option[] = [
  ["86400", "Last day"],
  ["604800", "Last week"],
  ["2592000", "Last 30 days"],
  ["0", "All"],
];

export function horizonName(horizon: number): string {
  return horizon === 0 ? "Now" : `Forecast ${horizon}`;
}

export function DetectionChart({ step, series }: Detections): JSX.Element {
  const bars = Object.entries(series).map(([name, counts], i) => ({
    name,
    colour: category(i),
    bars: true,
    points: counts.map(([time, count]): [number, number] => [time + step / 2, count]),
  }));
  if (bars.length === 0) return <p>Nothing was detected in this period.</p>;
  return (
    <Chart
      x={{ title: "Time (UTC)", kind: "time" }}
      y={`Detections in ${duration(step)}`}
      series={bars}
      barWidth={step}
      height={230}
    />
  );
}

export function ReadingChart({ series }: Twin["readings"]): JSX.Element {
  const lines = series.map((points, horizon) => ({
    name: horizon === 0 ? "Measured" : horizonName(horizon),
    colour: category(horizon),
    points,
  }));
  return <Chart x={{ title: "Time of the report (UTC)", kind: "time" }} y="Reading (sensor's units)" series={lines} />;
}
