// A form for the commonest keys of project.toml. Only what the user changes is written.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Project } from "./answers";
import { post, useAction, useAnswer, useStamp } from "./api";
import { Button, Input, Problem, Select, targetOptions, Waiting } from "./controls";
import { ProjectText, saveText } from "./ProjectText";
import { linkTo, type PageProps } from "./place";

interface Setting {
  key: string;
  label: string;
  /** What stands in the field while it is empty. */
  usual: string;
  hint?: string;
  choices?: string[];
  kind?: "list" | "whole";
}

const SETTINGS: Setting[] = [
  {
    key: "model.task",
    label: "Task",
    usual: "classification",
    choices: ["multilabel", "regression", "angle", "anomaly"],
  },
  { key: "data.rate", label: "Sample rate", usual: "from the files", hint: "Such as 104 Hz" },
  { key: "data.window", label: "Window", usual: "automatic", hint: "Such as 2 s, 250 ms or 128 samples" },
  {
    key: "model.precision",
    label: "Word length",
    usual: "auto",
    choices: ["int8", "int16", "int32", "float32", "float64"],
  },
  { key: "model.features", label: "Features, separated by commas", usual: "automatic; or logmel 40", kind: "list" },
  {
    key: "model.layers",
    label: "Layers, separated by commas",
    usual: "automatic; or gru 16, dropout 0.2",
    kind: "list",
  },
  { key: "train.epochs", label: "Epochs", usual: "automatic", kind: "whole" },
  { key: "train.seed", label: "Seed", usual: "1", kind: "whole" },
  { key: "target.max_ram", label: "Most RAM", usual: "the board's", hint: "Such as 4 kB" },
  { key: "target.max_flash", label: "Most flash", usual: "the board's", hint: "Such as 32 kB" },
  { key: "target.optimize", label: "Optimize for", usual: "balanced", choices: ["speed", "size", "ram"] },
  { key: "split.test", label: "Share to test on", usual: "20 %" },
];

function textOf(value: Project["values"][string] | undefined): string {
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "object" ? value.literal : (value ?? "");
}

/** A comma within one item, as in a list of frequencies, has no space after it or a number next. */
function fromForm(key: string, text: string): string | string[] | number | null {
  const kind = SETTINGS.find((setting) => setting.key === key)?.kind;
  if (text.trim() === "") return null;
  if (kind === "list") return text.split(/,\s*(?=[a-z])/i).map((item) => item.trim());
  return kind === "whole" && /^\d+$/.test(text.trim()) ? Number(text) : text.trim();
}

export function Settings({ workspace, task, refreshTask }: PageProps): JSX.Element {
  const [stamp, reload] = useStamp();
  const { value: project, error } = useAnswer("project", {}, stamp);
  const [edits, setEdits] = useState<Record<string, string>>({});
  const [text, setText] = useState<string>();
  const action = useAction();
  if (!project) return error ? <Problem error={error} /> : <Waiting what="Reading the project" />;

  const shown = (key: string): string => edits[key] ?? textOf(project.values[key]);
  const isEdited = text === undefined ? Object.keys(edits).length > 0 : text !== project.text;
  const save = async (): Promise<Project> => {
    if (!isEdited) return project;
    const values = Object.fromEntries(Object.entries(edits).map(([key, own]) => [key, fromForm(key, own)]));
    const saved = await (text === undefined ? post("project", { values }) : saveText("project.toml", project, text));
    setEdits({});
    reload();
    return saved;
  };
  const build = async (): Promise<void> => {
    await save();
    await post("task", { kind: "build" });
    refreshTask();
  };
  const switchView = async (): Promise<void> => {
    const saved = await save();
    setText(text === undefined ? saved.text : undefined);
  };
  const setTarget = (name: string): void => {
    const isCore = workspace.cores.includes(name);
    setEdits({ ...edits, "target.board": isCore ? "" : name, "target.core": isCore ? name : "" });
  };
  const isSearch = project.candidates !== undefined;
  return (
    <section>
      <h2>Settings</h2>
      <p>They are kept in project.toml, which smidge build takes too.</p>
      {isSearch && (
        <p>
          This project has {project.candidates} candidates. <a href={linkTo("search")}>Search them</a>, and build the
          one that you pick.
        </p>
      )}
      {text !== undefined && <ProjectText file="project.toml" text={text} onChange={setText} />}
      {text === undefined && !isSearch && (
        <div class="fields">
          <div class="wide">
            <Select
              label="Board"
              value={shown("target.board") || shown("target.core") || "m4"}
              options={targetOptions(workspace)}
              onChange={setTarget}
            />
          </div>
          {SETTINGS.map(({ key, label, usual, hint, choices, kind }) => {
            const field = {
              label,
              hint,
              value: shown(key),
              onChange: (own: string) => setEdits({ ...edits, [key]: own }),
            };
            return (
              <div key={key} class={kind === "list" ? "wide" : ""}>
                {choices ? (
                  <Select {...field} options={[["", usual], ...choices]} />
                ) : (
                  <Input {...field} placeholder={usual} />
                )}
              </div>
            );
          })}
        </div>
      )}
      <Problem error={action.error ?? project.problem} />
      <div class="row">
        <Button
          primary
          disabled={action.busy || isSearch || task.state === "running"}
          onClick={() => action.run(build)}
        >
          Build
        </Button>
        <Button disabled={action.busy || !isEdited} onClick={() => action.run(save)}>
          Save
        </Button>
        <button type="button" class="link" onClick={() => action.run(switchView)}>
          {text === undefined ? "Edit as text" : "Back to the form"}
        </button>
      </div>
    </section>
  );
}
