import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import type { FleetNode } from "../answers";
import { useAnswer, useStamp } from "../api";
import { Empty, Finder, Problem, Select, Waiting } from "../controls";
import { goTo, linkTo, type PageProps } from "../place";
import { Deploy } from "./Deploy";
import { Overview } from "./Overview";
import { TwinPanel } from "./TwinPanel";

const REFRESH_MILLISECONDS = 3000;

/** Of a node with several models, the one that needs most attention stands for it. */
function oneForEachNode(rows: FleetNode[]): FleetNode[] {
  const concern = ({ problem, state }: FleetNode): number => (problem ? 2 : Number(state !== "up to date"));
  const worst = new Map<string, FleetNode>();
  for (const row of rows) {
    if (concern(row) >= concern(worst.get(row.node) ?? row)) worst.set(row.node, row);
  }
  return [...worst.values()];
}

export function FleetPage({ choices, workspace }: PageProps): JSX.Element {
  const folder = choices.fleet ?? workspace.fleets[0];
  const [stamp, refresh] = useStamp(REFRESH_MILLISECONDS);
  const { value: fleet, error } = useAnswer("fleet", folder ? { fleet: folder } : null, stamp);
  const nodes = useMemo(() => oneForEachNode(fleet?.nodes ?? []), [fleet]);
  const open = useCallback((node: string) => goTo("fleet", { fleet: folder, node }), [folder]);
  if (!folder) {
    return (
      <Empty title="No fleet in this folder">
        <p>
          Start one with <code>smidge fleet add NAME --model MODEL --at LAT,LON</code>.
        </p>
        <p>
          To see a simulated one, run <code>smidge fleet simulate -o fleet</code> here, and load this page again.
        </p>
      </Empty>
    );
  }
  if (!fleet) return error ? <Problem error={error} /> : <Waiting what="Reading the fleet" />;
  const twin = nodes.find(({ node }) => node === choices.node);
  const entries = nodes.map(({ node, board, state }) => ({
    name: node,
    note: `${state}, ${board}`,
    link: linkTo("fleet", { fleet: folder, node }),
  }));
  return (
    <div class="beside">
      <section class="fills">
        {workspace.fleets.length > 1 && (
          <Select
            label="Fleet"
            value={folder}
            options={workspace.fleets}
            onChange={(own) => goTo("fleet", { fleet: own })}
          />
        )}
        <Finder entries={entries} noun="nodes" current={twin?.node} />
      </section>
      <div class="stack">
        {twin && <a href={linkTo("fleet", { fleet: folder })}>← The whole fleet</a>}
        {twin ? (
          <TwinPanel key={twin.node} folder={folder} node={twin} stamp={stamp} />
        ) : (
          <Overview {...{ folder, fleet, nodes, stamp }} onPick={open} />
        )}
        {twin?.running !== "" && (
          <Deploy folder={folder} fleet={fleet} models={workspace.models} node={twin?.node} onChange={refresh} />
        )}
      </div>
    </div>
  );
}
