import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { amount } from "../charts/format";
import type { TableBlock } from "./content";

const FIRST_ROWS = 100;

interface Props extends TableBlock {
  /** Makes each row's first cell a button. Rows count from 0, below the heading. */
  onPick?: (row: number) => void;
  picked?: number;
}

export function Table({ rows: [heading = [], ...rows], bars, onPick, picked }: Props): JSX.Element {
  const [most, setMost] = useState(FIRST_ROWS);
  const shown = rows.slice(0, most);
  const classes = heading.map((_, column) =>
    shown.every((row) => /^(-?\d|$)/.test(row[column] ?? "")) ? "number" : "",
  );
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {heading.map((name, column) => (
              <th key={column} class={classes[column]}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row, index) => (
            <tr key={index} class={index === picked ? "picked" : ""}>
              {row.map((cell, column) => (
                <td key={column} class={classes[column]}>
                  {onPick && column === 0 ? (
                    <button type="button" class="link" aria-pressed={index === picked} onClick={() => onPick(index)}>
                      {cell}
                    </button>
                  ) : (
                    cell
                  )}
                  {bars?.column === column && <i class="bar" style={{ "--share": bars.shares[index] }} />}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > most && (
        <button type="button" class="link" onClick={() => setMost(most * 10)}>
          Show more of the {amount(rows.length)} rows
        </button>
      )}
    </div>
  );
}
