import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { amount, counted, percent } from "../charts/format";
import { Outline } from "../charts/Outline";
import type { ConfusionBlock, Mistake } from "./content";
import { Table } from "./Table";

/** Beyond this many classes, the grid gives way to a list of its worst cells. */
const MOST_IN_GRID = 72;
const MOST_NAMED_COLUMNS = 12;

type Cell = { row: number; column: number; count: number };

interface Props extends ConfusionBlock {
  forMistake?: (mistake: Mistake) => ComponentChildren;
}

function Grid({
  labels,
  counts,
  picked,
  onPick,
}: Props & { picked?: Cell; onPick: (cell: Cell) => void }): JSX.Element {
  const isNamed = labels.length <= MOST_NAMED_COLUMNS;
  return (
    <table class={isNamed ? "confusion" : "confusion dense"}>
      <thead>
        <tr>
          <th>Label ↓ Answer →</th>
          {labels.map((label, column) => (
            <th key={label} title={label}>
              {isNamed ? <span>{label}</span> : column + 1}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {counts.map((own, row) => {
          const all = own.reduce((sum, count) => sum + count, 0);
          return (
            <tr key={row}>
              <th>{isNamed ? labels[row] : `${row + 1}. ${labels[row]}`}</th>
              {own.map((count, column) => (
                <td
                  key={column}
                  class={row === column ? "right" : "wrong"}
                  style={{ "--share": Math.sqrt(count / (all || 1)) }}
                >
                  {count > 0 && row !== column ? (
                    <button
                      type="button"
                      aria-label={`${count} of ${labels[row]} taken for ${labels[column]}`}
                      aria-pressed={picked?.row === row && picked.column === column}
                      onClick={() => onPick({ row, column, count })}
                    >
                      {count}
                    </button>
                  ) : (
                    count || "·"
                  )}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function placeOf({ start, end, start_sample, end_sample }: Mistake): string {
  return start === undefined
    ? `samples ${start_sample} to ${end_sample}`
    : `${start.toFixed(2)} to ${end?.toFixed(2)} s`;
}

export function Confusion(props: Props): JSX.Element {
  const { labels, counts, mistakes, forMistake } = props;
  const [picked, pick] = useState<Cell>();
  const wrong = counts
    .flatMap((own, row) => own.flatMap((count, column) => (count > 0 && row !== column ? { row, column, count } : [])))
    .sort((a, b) => b.count - a.count);
  const rows = wrong.map(({ row, column, count }) => [labels[row] ?? "", labels[column] ?? "", amount(count)]);
  const shown = mistakes.filter(({ row, column }) => row === picked?.row && column === picked.column);
  return (
    <>
      {labels.length > MOST_IN_GRID ? (
        <Table rows={[["Label", "Answer", "Windows"], ...rows]} onPick={(index) => pick(wrong[index])} />
      ) : (
        <div class="scrolls">
          <Grid {...props} picked={picked} onPick={pick} />
        </div>
      )}
      <div aria-live="polite">
        {wrong.length === 0 && <p>No test window was mistaken.</p>}
        {picked && (
          <h3>
            {counted(picked.count, "window")} of “{labels[picked.row]}” taken for “{labels[picked.column]}”
            {shown.length < picked.count && `: the worst ${shown.length}`}
          </h3>
        )}
      </div>
      <ul class="mistakes">
        {shown.map((mistake) => (
          <li key={`${mistake.file} ${placeOf(mistake)}`}>
            <Outline channels={mistake.outline} />
            <b>{mistake.file}</b>
            <span>
              {placeOf(mistake)}, {percent(mistake.confidence)} sure
            </span>
            {forMistake?.(mistake)}
          </li>
        ))}
      </ul>
    </>
  );
}
