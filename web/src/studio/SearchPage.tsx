import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../charts/format";
import type { Finalist } from "../report/content";
import { Report } from "../report/Report";
import type { Project } from "./answers";
import { post, useAction, useAnswer, useStamp } from "./api";
import { Button, Empty, Problem, Select } from "./controls";
import { ProjectText, saveText } from "./ProjectText";
import { goTo, linkTo, type PageProps } from "./place";
import { resultsStamp, TaskProgress } from "./TaskProgress";

const FIRST_LAYERS = `layers = [
  ["dense 16 relu"],
  ["conv 8 3 relu", "mean"],
  ["conv 16 3 relu", "conv 16 3 relu", "mean"],
  ["batchnorm", "gru 8"],
  ["batchnorm", "gru 16"],
]`;

/** The project as it stands, with some networks to choose among unless it names its own. */
function firstSearch({ text, values }: Project): string {
  if ("model.layers" in values) return text;
  const heading = /^\[model\].*$/m;
  return heading.test(text) ? text.replace(heading, `$&\n${FIRST_LAYERS}`) : `${text}\n[model]\n${FIRST_LAYERS}\n`;
}

function Grid({ file, task, refreshTask }: { file: string } & PageProps): JSX.Element {
  const [stamp, reload] = useStamp();
  const { value: project, error } = useAnswer("project", { file }, stamp);
  const { value: main } = useAnswer("project", {});
  const [edited, setText] = useState<string>();
  const action = useAction();
  if (!project || !main) return <Problem error={error} />;
  const text = edited ?? (project.saved ? project.text : firstSearch(main));
  const search = async (): Promise<void> => {
    if (text !== project.text) await saveText(file, project, text).then(reload);
    await post("task", { kind: "search", file });
    refreshTask();
  };
  return (
    <>
      <ProjectText file={file} text={text} onChange={setText} />
      <Problem error={action.error ?? project.problem} />
      <div class="row">
        <Button primary disabled={action.busy || task.state === "running"} onClick={() => action.run(search)}>
          Search
        </Button>
        {project.candidates !== undefined && text === project.text && <p>{counted(project.candidates, "candidate")}</p>}
      </div>
    </>
  );
}

export function SearchPage(props: PageProps): JSX.Element {
  const { choices, workspace, task, refreshTask } = props;
  const { value: main } = useAnswer("project", {});
  const file = choices.file ?? (main?.candidates === undefined ? "search.toml" : "project.toml");
  const folder = choices.folder ?? (workspace.searches.includes("out-search") ? "out-search" : workspace.searches[0]);
  const report = useAnswer("page", folder ? { file: `${folder}/search.html` } : null, resultsStamp(task));
  const isSearching = task.kind === "search" && task.state === "running";
  const picking = useAction();
  const build = async (number: number): Promise<void> => {
    await post("task", { kind: "build", file: `${folder}/finalists/${number}.toml` });
    refreshTask();
    goTo("build");
  };
  const actions = ({ number, fits }: Finalist): JSX.Element => (
    <>
      <a href={linkTo("bench", { model: `${folder}/finalists/${number}.smidge` })}>Try on the bench</a>
      <Button primary disabled={!fits || task.state === "running"} onClick={() => picking.run(() => build(number))}>
        Build this model
      </Button>
    </>
  );
  return (
    <div class="beside">
      <section>
        <h2>Candidates</h2>
        <p>Wherever a setting is a list, each of its values is tried.</p>
        {workspace.projects.length > 1 && (
          <Select
            label="Project file"
            value={file}
            options={workspace.projects}
            onChange={(own) => goTo("search", { ...choices, file: own })}
          />
        )}
        {main && <Grid key={file} file={file} {...props} />}
      </section>
      <div class="stack">
        <TaskProgress kind="search" {...props} />
        <Problem error={picking.error ?? report.error} />
        {!folder && !isSearching && (
          <Empty title="No search yet">
            <p>
              List the windows, features or layers to try, and press Search. The finalists are measured on the emulator,
              and plotted by score and cost.
            </p>
          </Empty>
        )}
        {folder && report.value && !report.busy && !isSearching && (
          <>
            <div class="row ends">
              <h1 class="grows">{report.value.title}</h1>
              {workspace.searches.length > 1 && (
                <Select
                  label="Search"
                  value={folder}
                  options={workspace.searches}
                  onChange={(own) => goTo("search", { ...choices, folder: own })}
                />
              )}
            </div>
            <Report content={report.value} forFinalist={actions} />
          </>
        )}
      </div>
    </div>
  );
}
