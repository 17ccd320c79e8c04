import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Mistake } from "../report/content";
import { Report } from "../report/Report";
import { get, useAction, useAnswer } from "./api";
import { Button, Empty, type Option, Problem, Select } from "./controls";
import { goTo, linkTo, type PageProps } from "./place";
import { Settings } from "./Settings";
import { resultsStamp, TaskProgress } from "./TaskProgress";

const PACKAGES: Option[] = [
  ["", "Plain source"],
  ["arduino", "Arduino library"],
  ["platformio", "PlatformIO library"],
  ["zephyr", "Zephyr module"],
  ["cmake", "CMake library"],
  ["validator", "Validator, for the bench"],
];

function Download({ folder }: { folder: string }): JSX.Element {
  const [kind, setKind] = useState("");
  const action = useAction();
  const download = async (): Promise<void> => {
    const href = URL.createObjectURL(new Blob([await get("firmware", { folder, package: kind })]));
    Object.assign(document.createElement("a"), { href, download: `${kind || "firmware"}.zip` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <>
      <Select label="Package" value={kind} options={PACKAGES} onChange={setKind} />
      <Button primary disabled={action.busy} onClick={() => action.run(download)}>
        Download firmware
      </Button>
      <Problem error={action.error} />
    </>
  );
}

function mistakeLink({ file, start, end, start_sample, end_sample }: Mistake): JSX.Element {
  return (
    <a href={linkTo("data", { file, start: start ?? start_sample, end: end ?? end_sample })}>Open the recording</a>
  );
}

export function BuildPage(props: PageProps): JSX.Element {
  const { choices, workspace, task } = props;
  const folder = choices.folder ?? (workspace.builds.includes("out") ? "out" : workspace.builds[0]);
  const report = useAnswer("page", folder ? { file: `${folder}/report.html` } : null, resultsStamp(task));
  const isBuilding = task.kind === "build" && task.state === "running";
  const hasModel = workspace.models.includes(folder === "." ? "model.smidge" : `${folder}/model.smidge`);
  return (
    <div class="beside">
      <Settings {...props} />
      <div class="stack">
        <TaskProgress kind="build" {...props} />
        <Problem error={report.error} />
        {!folder && !isBuilding && (
          <Empty title="No model yet">
            <p>
              Choose a board and press Build. Smidge trains a model, makes it integer, and checks its firmware on an
              emulator.
            </p>
          </Empty>
        )}
        {folder && report.value && !report.busy && !isBuilding && (
          <>
            <div class="row ends">
              <h1 class="grows">{report.value.title}</h1>
              {workspace.builds.length > 1 && (
                <Select
                  label="Build"
                  value={folder}
                  options={workspace.builds}
                  onChange={(own) => goTo("build", { folder: own })}
                />
              )}
              {hasModel && <Download folder={folder} />}
            </div>
            <Report content={report.value} forMistake={mistakeLink} />
          </>
        )}
      </div>
    </div>
  );
}
