// Sends a model, or goes back to the one before. The cost is always shown first.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Legend } from "../../charts/Frame";
import { Facts } from "../../report/Report";
import type { Answers, Fleet } from "../answers";
import { post, useAction } from "../api";
import { Button, type Option, Problem, Select } from "../controls";
import { colourOfState } from "./Overview";

function Progress({ number, states }: NonNullable<Fleet["deployment"]>): JSX.Element {
  const parts = Object.entries(states).sort(([a], [b]) => Number(b === "updated") - Number(a === "updated"));
  const all = parts.reduce((sum, [, count]) => sum + count, 0);
  return (
    <>
      <h3 aria-live="polite">
        Deployment {number}: {states.updated ?? 0} of {all} updated
      </h3>
      <div class="shares">
        {parts.map(([state, count]) => (
          <i
            key={state}
            style={{
              width: `${(100 * count) / all}%`,
              background: colourOfState(state),
              opacity: state === "waiting" ? 0.35 : 1,
            }}
          />
        ))}
      </div>
      <Legend entries={parts.map(([state, count]) => ({ name: `${count} ${state}`, colour: colourOfState(state) }))} />
      {states.waiting && !states.sending && (
        <p>
          It is queued. <code>smidge fleet serve</code> sends it, and must be running.
        </p>
      )}
    </>
  );
}

interface Props {
  folder: string;
  fleet: Fleet;
  models: string[];
  /** Without it, all that have a model at the place. */
  node?: string;
  onChange: () => void;
}

export function Deploy({ folder, fleet, models, node, onChange }: Props): JSX.Element {
  const options: Option[] = [...models.filter((one) => one.endsWith(".smidge")), ["", "Roll back to the one before"]];
  const [model, setModel] = useState(typeof options[0] === "string" ? options[0] : "");
  const [place, setPlace] = useState("1");
  const [plan, setPlan] = useState<Answers["deploy"] & { query: string }>();
  const action = useAction();
  const query = { fleet: folder, model, place: Number(place), nodes: node ? [node] : [] };
  const places = [...new Set(fleet.nodes.map((one) => `${one.place}`))].sort();
  const shown = plan?.query === JSON.stringify(query) ? plan : undefined;
  const review = async (): Promise<void> => setPlan({ ...(await post("deploy", query)), query: JSON.stringify(query) });
  const confirm = async (): Promise<void> => {
    await post("deploy", { ...query, confirmed: true });
    setPlan(undefined);
    onChange();
  };
  return (
    <section>
      <h2>{node ? "Deploy to this node" : "Deployment"}</h2>
      {fleet.deployment && <Progress {...fleet.deployment} />}
      <div class="row ends">
        <Select label="Model to send" value={model} options={options} onChange={setModel} />
        {places.length > 1 && <Select label="Place" value={place} options={places} onChange={setPlace} />}
        <Button disabled={action.busy} onClick={() => action.run(review)}>
          Work out the cost
        </Button>
        {shown && shown.changes > 0 && (
          <Button primary disabled={action.busy} onClick={() => action.run(confirm)}>
            Sign and queue
          </Button>
        )}
      </div>
      {shown && <Facts summary={shown.summary} />}
      <Problem error={action.error} />
    </section>
  );
}
