// Directions, with 0° to the right and angles running anticlockwise.
import type { JSX } from "preact";
import { Legend } from "../../charts/Frame";

const RADIUS = 140;

/** `reach` is from 0 at the middle to 1 at the rim. */
function place(degrees: number, reach: number): [number, number] {
  const radians = (degrees * Math.PI) / 180;
  return [RADIUS * reach * Math.cos(radians), -RADIUS * reach * Math.sin(radians)];
}

interface Props {
  title: string;
  colour: string;
  /** Closed shapes, of degrees and reach. */
  shapes: [number, number][][];
  /** The names of four evenly spaced rings. */
  rings: string[];
  found?: number;
  truth: number;
}

export function Polar({ title, colour, shapes, rings, found, truth }: Props): JSX.Element {
  const ray = (degrees: number): string => `M0 0L${place(degrees, 1)}`;
  return (
    <figure class="polar">
      <h3>{title}</h3>
      <svg viewBox="-178 -170 356 340" role="img" aria-label={title}>
        {Array.from({ length: 12 }, (_, i) => 30 * i).map((degrees) => (
          <g key={degrees}>
            <path class="rule" d={ray(degrees)} />
            <text transform={`translate(${place(degrees, 1.13)})`} dy="0.32em" text-anchor="middle">
              {degrees}°
            </text>
          </g>
        ))}
        {rings.map((name, i) => (
          <g key={name}>
            <circle class="rule" r={(RADIUS * (i + 1)) / rings.length} />
            <text x={4} y={(RADIUS * (i + 1)) / rings.length - 4}>
              {name}
            </text>
          </g>
        ))}
        <path
          d={shapes.map((shape) => `M${shape.map((point) => place(...point)).join("L")}Z`).join("")}
          fill={colour}
          fill-opacity={0.35}
          stroke={colour}
        />
        {found !== undefined && <path class="line" d={ray(found)} stroke={colour} />}
        <path class="line" d={ray(truth)} stroke="var(--ink)" stroke-dasharray="2 6" />
      </svg>
      <Legend
        entries={[
          { name: "Estimate", colour },
          { name: `True angle, ${truth}°`, colour: "var(--ink)" },
        ]}
      />
    </figure>
  );
}
