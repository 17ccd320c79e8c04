// Lines and stacked bars.
import type { JSX } from "preact";
import { type Axis, Frame, Legend, type Scale } from "./Frame";
import { amount, extent, type Range } from "./format";

/** A null breaks a line. */
export type Point = [number, number | null];

export interface Series {
  name: string;
  colour: string;
  points: Point[];
  bars?: boolean;
}

const MOST_DOTTED = 30;

interface Props {
  x: Omit<Axis, "range"> & { range?: Range };
  y: string;
  series: Series[];
  /** By default the distance between the first two. */
  barWidth?: number;
  height?: number;
}

/** Each run starts with a step of no length, so that a lone point shows as a dot. */
function linePath(points: Point[], x: Scale, y: Scale): string {
  return points
    .map(([across, up], i) => {
      if (up === null) return "";
      const place = `${x(across).toFixed(1)} ${y(up).toFixed(1)}`;
      return (points[i - 1]?.[1] ?? null) === null ? `M${place}h0` : `L${place}`;
    })
    .join("");
}

export function Chart({ x, y, series, barWidth, height }: Props): JSX.Element {
  const tops = new Map<number, number>();
  const bars = series.flatMap(({ name, colour, points, bars }) =>
    (bars ? points : []).map(([across, up]) => {
      const from = tops.get(across) ?? 0;
      tops.set(across, from + (up ?? 0));
      return { name, colour, across, from, to: from + (up ?? 0) };
    }),
  );
  const half = (barWidth ?? (bars[1]?.across ?? 0) - (bars[0]?.across ?? 0)) / 2;
  const points = series.flatMap((one) => one.points);
  const [first, last] = extent(points.map(([across]) => across));
  const spare = x.choices ? 0.5 : half;
  const range = x.range ?? [x.choices || x.kind ? first - spare : 0, last + spare];
  const values = [...points.map(([, up]) => up), ...tops.values(), x.choices ? null : 0];
  const lines = series.filter((one) => !one.bars).reverse();
  return (
    <figure>
      <Legend entries={series.filter((one) => one.name !== "")} />
      <Frame x={{ ...x, range }} y={{ title: y, range: extent(values), rounded: true }} height={height}>
        {(toX, toY) => [
          bars.map(({ name, colour, across, from, to }) => (
            <rect
              key={`${name} ${across}`}
              x={toX(across - 0.88 * half)}
              width={toX(across + 0.88 * half) - toX(across - 0.88 * half)}
              y={toY(to)}
              height={toY(from) - toY(to)}
              fill={colour}
            >
              <title>{`${name} ${amount(to - from)}`}</title>
            </rect>
          )),
          lines.map(({ name, colour, points }) => (
            <g key={name} fill={colour}>
              <path class="line" d={linePath(points, toX, toY)} stroke={colour} />
              {points.length <= MOST_DOTTED &&
                points.map(
                  ([across, up]) => up !== null && <circle key={across} cx={toX(across)} cy={toY(up)} r={3} />,
                )}
            </g>
          )),
        ]}
      </Frame>
    </figure>
  );
}
