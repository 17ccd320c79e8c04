// What both benches share: the choice of device, and a run that follows the settings as they change.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { BenchRun, Workspace } from "../answers";
import { post, useAnswer } from "../api";
import { Button, type Option, Problem, Select, targetOptions, Waiting } from "../controls";
import { Outcome } from "./Outcome";

interface Props {
  workspace: Workspace;
  /** The model and its input, or null until there are both. */
  query: object | null;
  settings: (run?: BenchRun) => ComponentChildren;
  /** What the button that takes the next seed is called. */
  again: string;
  children?: ComponentChildren;
}

export function Bench({ workspace, query, settings, again, children }: Props): JSX.Element {
  const [chosenTarget, setTarget] = useState<string>();
  const project = useAnswer("project", {});
  const named = project.value?.values["target.board"] ?? project.value?.values["target.core"];
  const target =
    chosenTarget ??
    (typeof named === "string" ? named : (workspace.boards.find(({ core }) => core === "m4")?.name ?? "m4"));
  const [port, setPort] = useState("");
  const [seed, setSeed] = useState(1);
  const run = useAnswer("bench", query && !project.busy ? { ...query, target, port, seed } : null, 0, post);
  const places = workspace.ports.map((own): Option => [own, `Board on ${own}`]);
  return (
    <div class="beside">
      <section>
        {settings(run.value)}
        <h2>Device</h2>
        <Select label="Run on" value={port} options={[["", "Emulator"], ...places]} onChange={setPort} />
        <Select label="Board" value={target} options={targetOptions(workspace)} onChange={setTarget} />
        <div class="row">
          <Button disabled={query === null} onClick={() => setSeed(seed + 1)}>
            {again}
          </Button>
        </div>
      </section>
      <div class="stack" aria-busy={run.busy}>
        {children}
        <Problem error={run.error} />
        {run.value ? (
          <Outcome run={run.value} isEmulated={!run.query?.port} />
        ) : (
          run.busy && <Waiting what="Compiling for the device" />
        )}
      </div>
    </div>
  );
}
