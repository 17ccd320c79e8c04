import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Answers, BenchRun, SimulatorKey } from "../answers";
import { useAnswer } from "../api";
import { Empty, Input, type Option, Problem, Select, Tabs } from "../controls";
import { goTo, linkTo, type PageProps } from "../place";
import { Bench } from "./Bench";
import { DirectionBench } from "./DirectionBench";

/** The bench runs one window, so it sets these itself. */
const COUNTS = ["recordings", "bursts"];
const MOST_SUGGESTED = 1000;

type Settings = Record<string, string>;

function SimulatorFields({
  keys,
  values,
  onChange,
}: {
  keys: SimulatorKey[];
  values: Settings;
  onChange: (values: Settings) => void;
}): JSX.Element {
  return (
    <div class="fields">
      {keys.map(({ name, help, usual, choices }) => {
        const field = {
          label: name.replaceAll("_", " "),
          hint: help,
          onChange: (own: string) => onChange({ ...values, [name]: own }),
        };
        return choices.length > 0 ? (
          <Select key={name} {...field} value={values[name] ?? choices[0] ?? ""} options={choices} />
        ) : (
          <Input key={name} {...field} value={values[name] ?? ""} placeholder={`${usual}`} />
        );
      })}
    </div>
  );
}

function ModelBench({
  model,
  about,
  choices,
  workspace,
}: { model: string; about: Answers["model"] } & PageProps): JSX.Element {
  const keysOf = (name: string): SimulatorKey[] =>
    workspace.simulators.find((one) => one.name === name)?.keys.filter((key) => !COUNTS.includes(key.name)) ?? [];
  const [simulator, setSimulator] = useState(about.simulator ?? "");
  const [values, setValues] = useState<Settings>(() => {
    const given = keysOf(simulator).flatMap(({ name, choices }) => {
      const value = about.settings?.[name];
      return value === undefined ? [] : [[name, choices[value] ?? `${value}`]];
    });
    return Object.fromEntries(given);
  });
  const [label, setLabel] = useState("");
  const recordings = useAnswer("recordings", about.takes_recordings && !simulator ? {} : null).value?.recordings ?? [];
  const [chosenFile, setFile] = useState(choices.file);
  const [start, setStart] = useState(choices.start ?? "0");
  const file = chosenFile ?? recordings[0]?.file ?? "";
  const settings = Object.fromEntries(Object.entries(values).filter(([, value]) => value.trim() !== ""));
  const input = simulator ? { simulator, settings, label } : { file, start: Number(start.replace(",", ".")) || 0 };
  const sources = workspace.simulators.map(({ name }): Option => [name, `The ${name} simulator`]);
  const changeSource = (name: string): void => {
    setSimulator(name);
    setValues({});
  };
  const inputFields = (run?: BenchRun): JSX.Element =>
    simulator ? (
      <>
        {run?.truths && run.truths.length > 1 && (
          <Select label="Class" value={run.truth ?? ""} options={run.truths} onChange={setLabel} />
        )}
        <SimulatorFields keys={keysOf(simulator)} values={values} onChange={setValues} />
      </>
    ) : (
      <>
        <datalist id="files">
          {recordings.slice(0, MOST_SUGGESTED).map((one) => (
            <option key={one.file} value={one.file} />
          ))}
        </datalist>
        <Input label="Recording" list="files" value={file} onChange={setFile} />
        <Input label={about.rate > 0 ? "Start (s)" : "Start (samples)"} value={start} onChange={setStart} />
      </>
    );
  const form = (run?: BenchRun): JSX.Element => (
    <>
      <Select
        label="Model"
        value={model}
        options={workspace.models}
        onChange={(own) => goTo("bench", { ...choices, model: own })}
      />
      <h2>Input</h2>
      {about.takes_recordings ? (
        <>
          <Select
            label="Source"
            value={simulator}
            options={[["", "A recording"], ...sources]}
            onChange={changeSource}
          />
          {inputFields(run)}
        </>
      ) : (
        <p>This model was not built from recordings, so it is given noise.</p>
      )}
    </>
  );
  const isReady = !about.takes_recordings || simulator || file;
  return (
    <Bench
      workspace={workspace}
      query={isReady ? { model, ...input } : null}
      settings={form}
      again={simulator || !about.takes_recordings ? "New noise" : "Run again"}
    >
      {!isReady && (
        <Empty title="Choose an input">
          <p>Name a recording, or pick a simulator as the source.</p>
        </Empty>
      )}
    </Bench>
  );
}

export function BenchPage(props: PageProps): JSX.Element {
  const { choices, workspace } = props;
  const showsDirection = choices.view === "direction";
  const model = choices.model ?? workspace.models.find((one) => one === "out/model.smidge") ?? workspace.models[0];
  const about = useAnswer("model", model && !showsDirection ? { model } : null);
  return (
    <>
      <Tabs
        tabs={[
          ["Your models", linkTo("bench")],
          ["Radio direction", linkTo("bench", { view: "direction" })],
        ]}
        current={showsDirection ? 1 : 0}
      />
      <Problem error={about.error} />
      {showsDirection && <DirectionBench {...props} />}
      {model && about.value && !about.busy && <ModelBench key={model} model={model} about={about.value} {...props} />}
      {!showsDirection && !model && (
        <Empty title="No model to run">
          <p>
            <a href={linkTo("build")}>Build one</a>, or copy a .tflite or .onnx file into this folder. The radio
            direction bench needs neither.
          </p>
        </Empty>
      )}
    </>
  );
}
