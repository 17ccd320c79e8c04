// Axes with titles around a plot, as wide as the room that it is given.
import { scaleLinear, scaleLog, scaleUtc } from "d3-scale";
import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { amount, type Range, utc } from "./format";

export interface Axis {
  /** With its unit. */
  title: string;
  range: Range;
  /** Times are in seconds since 1970. */
  kind?: "log" | "time";
  /** Names for the places from 0. */
  choices?: string[];
  /** Widens the range to round numbers. */
  rounded?: boolean;
  hidden?: boolean;
}

export type Scale = (value: number) => number;
export const MARGIN = { left: 68, right: 18 };

export function useWidth<Box extends Element>(): [RefObject<Box | null>, number] {
  const box = useRef<Box>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.round(entry?.contentRect.width ?? 0)));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return [box, width];
}

function layOut(axis: Axis, pixels: Range, count: number): { scale: Scale; ticks: [number, string][] } {
  const [low, high] = axis.range;
  const spare = low < high ? 0 : Math.abs(low) / 100 || 1;
  const scale = (axis.kind === "log" ? scaleLog() : scaleLinear()).domain([low - spare, high + spare]).range(pixels);
  if (axis.rounded) scale.nice();
  if (axis.choices) return { scale, ticks: axis.choices.map((name, place) => [place, name]) };
  if (axis.kind === "time") {
    const dates = scaleUtc([low * 1000, high * 1000], pixels).ticks(count);
    const name = (time: number): string => (time % 86400 === 0 ? utc(time).slice(0, 10) : utc(time).slice(11));
    return { scale, ticks: dates.map((date) => [+date / 1000, name(+date / 1000)]) };
  }
  const hasName = scale.tickFormat(count);
  const values = scale.ticks(count).filter((value) => hasName(value) !== "");
  const name = (value: number): string =>
    Math.abs(value) >= 1e7 || (value !== 0 && Math.abs(value) < 1e-4) ? value.toExponential() : amount(value, 9);
  return { scale, ticks: values.map((value) => [value, name(value)]) };
}

interface Props {
  x: Axis;
  y: Axis;
  height?: number;
  children: (x: Scale, y: Scale) => ComponentChildren;
}

export function Frame({ x, y, height = 260, children }: Props): JSX.Element {
  const [box, width] = useWidth<HTMLDivElement>();
  const [top, bottom, left, right] = [8, height - (x.hidden ? 6 : 44), MARGIN.left, Math.max(width - MARGIN.right, 99)];
  const across = layOut(x, [left, right], Math.max(2, (right - left) / 110));
  const up = layOut(y, [bottom, top], Math.max(3, (bottom - top) / 45));
  return (
    <div ref={box} class="frame">
      <svg width="100%" height={height} aria-label={`${y.title} against ${x.title}`}>
        {up.ticks.map(([value, name]) => (
          <g key={value} transform={`translate(0 ${up.scale(value)})`}>
            <line class="rule" x1={left} x2={right} />
            <text x={left - 7} dy="0.32em" text-anchor="end">
              {name}
            </text>
          </g>
        ))}
        {!x.hidden &&
          across.ticks.map(([value, name]) => (
            <g key={value} transform={`translate(${across.scale(value)} ${bottom})`}>
              <line class="rule" y2={5} />
              <text y={18} text-anchor="middle">
                {name}
              </text>
            </g>
          ))}
        <text class="title" transform={`translate(12 ${(top + bottom) / 2}) rotate(-90)`} text-anchor="middle">
          {y.title}
        </text>
        {!x.hidden && (
          <text class="title" x={(left + right) / 2} y={height - 6} text-anchor="middle">
            {x.title}
          </text>
        )}
        <svg x={left} width={right - left} height={height} viewBox={`${left} 0 ${right - left} ${height}`} role="none">
          {width > 0 && children(across.scale, up.scale)}
        </svg>
      </svg>
    </div>
  );
}

export function Legend({ entries }: { entries: { name: string; colour: string }[] }): JSX.Element {
  return (
    <ul class="legend">
      {entries.map(({ name, colour }) => (
        <li key={name}>
          <i style={{ background: colour }} />
          {name}
        </li>
      ))}
    </ul>
  );
}
