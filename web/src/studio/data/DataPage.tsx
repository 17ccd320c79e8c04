import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer, useStamp } from "../api";
import { Empty, Finder, Problem, Tabs, Waiting } from "../controls";
import { linkTo, type PageProps } from "../place";
import { Balance } from "./Balance";
import { RecordingPanel } from "./RecordingPanel";
import { Upload } from "./Upload";

const MOST_LABELS_NOTED = 8;

export function DataPage({ choices }: PageProps): JSX.Element {
  const [stamp, reload] = useStamp();
  const { value: data, error } = useAnswer("recordings", {}, stamp);
  const entries = useMemo(
    () =>
      data?.recordings.map(({ file, labels }) => ({
        name: file,
        note: labels.slice(0, MOST_LABELS_NOTED).join(", ") || "no label",
        link: linkTo("data", { file }),
      })),
    [data],
  );
  const labels = useMemo(() => [...new Set(data?.recordings.flatMap((one) => one.labels))].sort(), [data]);
  if (!data || !entries) return error ? <Problem error={error} /> : <Waiting what="Listing the recordings" />;
  const file = choices.file ?? entries[0]?.name;
  const showsSplit = choices.view === "split";
  return (
    <div class="beside">
      <section class="fills">
        <datalist id="labels">
          {labels.slice(0, 1000).map((label) => (
            <option key={label} value={label} />
          ))}
        </datalist>
        {data.simulated ? (
          <p>These recordings are simulated, so their labels are fixed.</p>
        ) : (
          <Upload listed={data.listed} onDone={reload} />
        )}
        {entries.length > 0 && <Finder entries={entries} noun="recordings" current={showsSplit ? undefined : file} />}
      </section>
      <div class="stack">
        <Problem error={data.problem} />
        {file === undefined ? (
          <Empty title="No recordings yet">
            <p>
              Drop files anywhere on this page, or a folder for each class. Tables, sound, NumPy, MATLAB, SigMF and Edge
              Impulse files all work.
            </p>
            <p>
              To try Smidge without any, run <code>smidge simulate motion -o .</code> in this folder.
            </p>
          </Empty>
        ) : (
          <>
            <Tabs
              tabs={[
                ["Recording", linkTo("data", { file })],
                ["Split and balance", linkTo("data", { file, view: "split" })],
              ]}
              current={showsSplit ? 1 : 0}
            />
            {showsSplit ? (
              <Balance stamp={stamp} />
            ) : (
              <RecordingPanel
                key={`${file} ${choices.start}`}
                file={file}
                choices={choices}
                classes={labels}
                isFixed={data.simulated}
                onChange={reload}
              />
            )}
          </>
        )}
      </div>
    </div>
  );
}
