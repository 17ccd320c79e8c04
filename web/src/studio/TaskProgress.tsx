import type { JSX } from "preact";
import { Chart, type Point } from "../charts/Chart";
import { amount } from "../charts/format";
import { post, useAction } from "./api";
import { Button, Problem } from "./controls";
import type { PageProps } from "./place";

/** The task of this kind while it runs, and how it ended unless that was well. */
export function TaskProgress({ kind, task, refreshTask }: { kind: string } & PageProps): JSX.Element | null {
  const cancelling = useAction();
  if (task.kind !== kind || task.state === "done") return null;
  if (task.state === "failed") return <Problem error={`The ${kind} failed: ${task.error}`} />;
  if (task.state === "cancelled")
    return <p role="status">The {kind} was cancelled. Earlier results are as they were.</p>;
  const curve = (column: 1 | 2): Point[] => task.epochs.map((epoch) => [epoch[0], epoch[column]]);
  return (
    <section>
      <div class="row">
        <h2 class="grows" aria-live="polite">
          {task.stage}
        </h2>
        <span>
          {task.total > 0 && `${task.step} ${amount(task.done)} of ${amount(task.total)} · `}
          {Math.floor(task.seconds)} s
        </span>
        <Button onClick={() => cancelling.run(() => post("cancel").then(refreshTask))}>Cancel</Button>
      </div>
      {task.total > 0 ? <progress value={task.done} max={task.total} /> : <progress />}
      <Problem error={cancelling.error} />
      {task.epochs.length > 0 && (
        <Chart
          x={{ title: "Epoch" }}
          y="Loss"
          series={[
            { name: "Training", colour: "var(--good)", points: curve(1) },
            { name: "Validation", colour: "var(--bad)", points: curve(2) },
          ]}
        />
      )}
    </section>
  );
}

/** It changes whenever a task may have written new results. */
export function resultsStamp({ number, state }: PageProps["task"]): number {
  return state === "running" ? number - 1 : number;
}
