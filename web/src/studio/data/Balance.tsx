// How a build would split the data, and how much each class has on each side.
import type { JSX } from "preact";
import { category } from "../../charts/colours";
import { Legend } from "../../charts/Frame";
import { amount, counted, duration, extent, percent } from "../../charts/format";
import { Figures } from "../../report/Report";
import { Table } from "../../report/Table";
import { useAnswer } from "../api";
import { Notes, Problem, Waiting } from "../controls";
import { goTo } from "../place";

const sum = (values: number[]): number => values.reduce((all, value) => all + value, 0);

export function Balance({ stamp }: { stamp: number }): JSX.Element {
  const { value: split, error } = useAnswer("split", {}, stamp);
  if (!split) return error ? <Problem error={error} /> : <Waiting what="Reading all the recordings" />;
  const { sides, labels, rate } = split;
  const length = (samples: number): string =>
    samples === 0 ? "none" : rate > 0 ? duration(samples / rate) : counted(samples, "sample");
  const totals = labels.map((_, label) => sum(sides.map((side) => side.samples[label] ?? 0)));
  const [least, most] = extent(totals.filter((total) => total > 0));
  const files = sides.flatMap(({ name, files }) => files.map((file) => [file, name]));
  return (
    <>
      <Figures
        figures={[
          ...sides.map(({ name, samples, files }) => ({
            name,
            value: percent(sum(samples) / sum(totals)),
            note: `${length(sum(samples))} in ${counted(files.length, "recording")}`,
          })),
          { name: "Balance", value: `1 : ${amount(most / least, 2)}`, note: "smallest class to largest" },
        ]}
      />
      <section>
        <h2>Classes</h2>
        <p>Split {split.method}, before any window is cut, so that no sample reaches two sides.</p>
        <Legend entries={sides.map(({ name }, side) => ({ name, colour: category(side) }))} />
        <table class="balance">
          <thead>
            <tr>
              <th>Class</th>
              <th />
              {sides.map(({ name }) => (
                <th key={name} class="number">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {labels.map((label, index) => (
              <tr key={label}>
                <th>{label}</th>
                <td class="shares">
                  {sides.map(({ name, samples }, side) => (
                    <i
                      key={name}
                      style={{ width: `${(99 * (samples[index] ?? 0)) / most}%`, background: category(side) }}
                    />
                  ))}
                </td>
                {sides.map(({ name, samples }) => (
                  <td key={name} class="number">
                    {length(samples[index] ?? 0)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
        <Notes notes={split.notes} />
      </section>
      <section>
        <h2>Recordings</h2>
        <Table
          rows={[["File", "Side"], ...files.reverse()]}
          onPick={(row) => goTo("data", { file: files[row]?.[0] })}
        />
      </section>
    </>
  );
}
