// A whole report, as both its own file and the studio show it.
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Chart } from "../charts/Chart";
import { Frame } from "../charts/Frame";
import { extent } from "../charts/format";
import { Ramp, Raster } from "../charts/Raster";
import { Confusion } from "./Confusion";
import {
  type Block,
  type Content,
  type Figure,
  type Finalist,
  type HeatBlock,
  type Mistake,
  PAGE_FORMAT_VERSION,
  type Summary,
} from "./content";
import { Pareto } from "./Pareto";
import { Table } from "./Table";

/** What the studio adds. */
interface Actions {
  forMistake?: (mistake: Mistake) => ComponentChildren;
  forFinalist?: (finalist: Finalist) => ComponentChildren;
}

export function Figures({ figures }: { figures: Figure[] }): JSX.Element {
  return (
    <ul class="figures">
      {figures.map(({ name, value, note }) => (
        <li key={name}>
          <span>{name}</span>
          <b>{value}</b>
          <span>{note}</span>
        </li>
      ))}
    </ul>
  );
}

export function Facts({ summary }: { summary: Summary }): JSX.Element {
  return (
    <dl>{summary.flatMap(([name, value], i) => [<dt key={`name ${i}`}>{name}</dt>, <dd key={i}>{value}</dd>])}</dl>
  );
}

function HeatMap({ x, y, end, cell_height, columns }: HeatBlock): JSX.Element {
  const rows = Math.max(extent(columns.map((column) => column.length))[1], 1);
  const shades = useMemo(
    () => Uint8Array.from({ length: columns.length * rows }, (_, i) => columns[Math.floor(i / rows)]?.[i % rows] ?? 0),
    [columns, rows],
  );
  const top = rows * cell_height;
  return (
    <figure>
      <Ramp low="0" high="each column's peak" />
      <Frame x={{ title: x, range: [0, end] }} y={{ title: y, range: [0, top] }}>
        {(toX, toY) => (
          <Raster shades={shades} rows={rows} contrast={[0, 255]} x={[toX(0), toX(end)]} y={[toY(0), toY(top)]} />
        )}
      </Frame>
    </figure>
  );
}

function Drawn({ block, forMistake, forFinalist }: { block: Block } & Actions): JSX.Element {
  switch (block.kind) {
    case "table":
      return <Table {...block} />;
    case "confusion":
      return <Confusion {...block} forMistake={forMistake} />;
    case "pareto":
      return <Pareto {...block} forFinalist={forFinalist} />;
    case "heat":
      return <HeatMap {...block} />;
    case "chart": {
      const series = block.series.map((one) => ({ ...one, colour: `var(--${one.colour})` }));
      return <Chart x={{ title: block.x, choices: block.choices }} y={block.y} series={series} />;
    }
  }
}

export function Report({ content, ...actions }: { content: Content } & Actions): JSX.Element {
  if (content.version > PAGE_FORMAT_VERSION) return <p>This report is from a newer Smidge. Open its file instead.</p>;
  const summary = (
    <section>
      <h2>Summary</h2>
      <Facts summary={content.summary} />
    </section>
  );
  const sections = content.sections.map(({ title, explanation, blocks }) => (
    <section key={title}>
      <h2>{title}</h2>
      {explanation && <p>{explanation}</p>}
      {blocks.map((block, i) => (
        <Drawn key={i} block={block} {...actions} />
      ))}
    </section>
  ));
  // What can be picked from comes before the small print.
  const lead = ["confusion", "pareto"].includes(content.sections[0]?.blocks[0]?.kind ?? "") ? 1 : 0;
  return (
    <>
      {content.figures.length > 0 && <Figures figures={content.figures} />}
      {sections.slice(0, lead)}
      {summary}
      {sections.slice(lead)}
    </>
  );
}
