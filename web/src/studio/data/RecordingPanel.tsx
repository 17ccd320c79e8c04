// One recording, and the form that adds, corrects and removes its labels. Each change is saved at once.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { amount, counted, duration } from "../../charts/format";
import { Table } from "../../report/Table";
import type { Label, Recording, Span } from "../answers";
import { post, useAction, useAnswer, useStamp } from "../api";
import { Button, Input, Notes, Problem, Waiting } from "../controls";
import { type Choices, linkTo } from "../place";
import { around, Viewer } from "./Viewer";

interface Props {
  file: string;
  choices: Choices;
  classes: string[];
  isFixed: boolean;
  onChange: () => void;
}

interface Change {
  before?: Label;
  after?: Label;
}

function Editor({
  file,
  choices,
  classes,
  isFixed,
  onChange,
  recording,
}: Props & { recording: Recording }): JSX.Element {
  const { rate, periods, labels } = recording;
  const each = rate || 1;
  const unit = rate > 0 ? "s" : "samples";
  const timeText = (period: number): string => `${Number((period / each).toFixed(Math.ceil(Math.log10(each))))}`;
  const timesOf = (span?: Span): [string, string] => (span ? [timeText(span.from), timeText(span.to)] : ["", ""]);
  const [times, setTimes] = useState<[string, string]>([choices.start ?? "", choices.end ?? ""]);
  const [start, end] = times.map((text) => (text.trim() === "" ? undefined : Number(text.replace(",", "."))));
  const span = { from: (start ?? 0) * each, to: end === undefined ? periods : end * each };
  const isValid = span.from >= 0 && span.from <= span.to && span.from < periods;
  const selection = isValid && (start ?? end) !== undefined ? span : undefined;
  const [view, setView] = useState(selection ? around(selection, periods) : { from: 0, to: periods });
  const [text, setText] = useState("");
  const [picked, setPicked] = useState<number>();
  const [history, setHistory] = useState<Change[]>([]);
  const action = useAction();
  const before = picked === undefined ? undefined : labels[picked];

  const pick = (index: number): void => {
    const label = labels[index];
    if (!label) return;
    setPicked(index);
    setText(label.label);
    setTimes(timesOf(label.start === undefined && label.end === undefined ? undefined : label));
    if (label.to < view.from || label.from > view.to) setView(around(label, periods));
  };
  const send = (change: Change, newHistory = [...history, change]): Promise<void> =>
    action.run(async () => {
      await post("labels", { changes: [{ file, ...change }] });
      setHistory(newHistory);
      setPicked(undefined);
      setTimes(["", ""]);
      onChange();
    });
  const submit = (event: Event): void => {
    event.preventDefault();
    // A recording's group and side belong to all its labels. Times that were not touched stay exactly as they were.
    const { group, split } = before ?? labels[0] ?? {};
    const keepsTimes = before && `${timesOf(before)}` === `${times}`;
    send({
      before,
      after: keepsTimes ? { ...before, label: text } : { label: text, start, end, in_rows: rate === 0, group, split },
    });
  };
  const last = history.at(-1);
  const rows = labels.map((label) => [label.label, ...timesOf(label), label.group ?? "", label.split ?? ""]);
  return (
    <>
      <Viewer
        {...{ file, recording, classes, view, selection }}
        onView={setView}
        onSelect={(own) => setTimes(timesOf(own))}
        onPickLabel={pick}
      />
      <section>
        <h2>Labels</h2>
        <p>
          {rate > 0
            ? `${duration(periods / rate)} at ${amount(rate, 6)} Hz`
            : `${counted(periods, "sample")} at an unknown rate`}
          , in {counted(recording.all_channels, "channel")}. {!isFixed && "Changes go to labels.csv at once. "}
          <a href={linkTo("bench", { file, start })}>Run it on the bench</a>
        </p>
        {!isFixed && (
          <form class="row ends label-form" onSubmit={submit}>
            <Input label="Label" list="labels" value={text} onChange={setText} />
            <Input
              label={`Start (${unit})`}
              placeholder="the start"
              value={times[0]}
              onChange={(own) => setTimes([own, times[1]])}
            />
            <Input
              label={`End (${unit})`}
              placeholder="the end"
              value={times[1]}
              onChange={(own) => setTimes([times[0], own])}
            />
            <button type="submit" class="button primary" disabled={action.busy || !isValid || !text.trim()}>
              {before ? "Save label" : "Add label"}
            </button>
            {before && <Button onClick={() => send({ before })}>Remove</Button>}
            {before && <Button onClick={() => setPicked(undefined)}>New label</Button>}
            {last && (
              <Button onClick={() => send({ before: last.after, after: last.before }, history.slice(0, -1))}>
                Undo
              </Button>
            )}
          </form>
        )}
        <Problem
          error={
            isValid
              ? action.error
              : `The start and end must be numbers, in order, from 0 to ${timeText(periods)} ${unit}.`
          }
        />
        {labels.length > 0 ? (
          <Table
            rows={[["Label", `Start (${unit})`, `End (${unit})`, "Group", "Split"], ...rows]}
            onPick={pick}
            picked={picked}
          />
        ) : (
          <p>It has no label, so a build leaves it out.</p>
        )}
        <Notes notes={recording.notes} />
      </section>
    </>
  );
}

export function RecordingPanel(props: Props): JSX.Element {
  const [stamp, reload] = useStamp();
  const { value: recording, error } = useAnswer("recording", { file: props.file }, stamp);
  if (!recording) return error ? <Problem error={error} /> : <Waiting what={`Reading ${props.file}`} />;
  const onChange = (): void => {
    reload();
    props.onChange();
  };
  return <Editor {...props} recording={recording} onChange={onChange} />;
}
