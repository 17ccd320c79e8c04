// Score against cost. Each finalist has a bar from its worst seed to its best.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Frame, Legend } from "../charts/Frame";
import { extent } from "../charts/format";
import type { Finalist, ParetoBlock } from "./content";
import { Table } from "./Table";

const STANDINGS = [
  { name: "On the front", colour: "var(--good)" },
  { name: "Beaten", colour: "var(--faint)" },
  { name: "Over a limit", colour: "var(--bad)" },
];
const MOST_NUMBERED = 30;

interface Props extends ParetoBlock {
  forFinalist?: (finalist: Finalist) => ComponentChildren;
}

export function Pareto({ x, y, marks, rows, forFinalist }: Props): JSX.Element {
  const [picked, pick] = useState(marks.findIndex((mark) => mark.recommended));
  const chosen = marks[picked];
  const measured = marks.filter((mark) => mark.cost > 0);
  const front = measured.filter((mark) => mark.on_front).sort((a, b) => a.cost - b.cost);
  const [cheapest, dearest] = extent(measured.map((mark) => mark.cost));
  const scores = extent(measured.flatMap((mark) => [mark.low, mark.high]));
  return (
    <>
      {measured.length > 0 && (
        <figure>
          <Legend entries={STANDINGS} />
          <Frame
            x={{ title: x, kind: "log", range: [cheapest / 1.3, dearest * 1.3] }}
            y={{ title: y, range: scores, rounded: true }}
            height={340}
          >
            {(toX, toY) => [
              <path
                key="front"
                class="line front"
                d={front
                  .map(
                    ({ cost, mean }, i) =>
                      `${i ? `H${toX(cost)}V` : `M${toX(cost)} `}${toY(mean)}H${toX(front[i + 1]?.cost ?? dearest * 1.3)}`,
                  )
                  .join("")}
              />,
              measured.map((mark) => (
                // biome-ignore lint/a11y/noStaticElementInteractions: the table's buttons do the same from the keyboard
                <g
                  key={mark.number}
                  class="mark"
                  style={{ color: STANDINGS[mark.on_front ? 0 : mark.fits ? 1 : 2]?.colour }}
                  transform={`translate(${toX(mark.cost)} ${toY(mark.mean)})`}
                  onClick={() => pick(marks.indexOf(mark))}
                >
                  <title>{mark.title}</title>
                  <line y1={toY(mark.low) - toY(mark.mean)} y2={toY(mark.high) - toY(mark.mean)} />
                  <circle r={10} class={mark === chosen ? "ring chosen" : "ring"} />
                  <circle r={4.5} />
                  {(mark.on_front || marks.length <= MOST_NUMBERED) && (
                    <text x={11} y={15}>
                      {mark.number}
                    </text>
                  )}
                </g>
              )),
            ]}
          </Frame>
        </figure>
      )}
      {chosen && (
        <div class="row chosen-finalist" aria-live="polite">
          <b>{chosen.title}</b>
          {forFinalist?.(chosen)}
        </div>
      )}
      <Table rows={rows} onPick={pick} picked={picked} />
    </>
  );
}
