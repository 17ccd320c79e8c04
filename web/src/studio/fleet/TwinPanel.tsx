// All that the fleet knows of one node.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { amount } from "../../charts/format";
import type { Summary } from "../../report/content";
import { Facts } from "../../report/Report";
import { Table } from "../../report/Table";
import type { FleetNode } from "../answers";
import { useAnswer } from "../api";
import { Problem, Select } from "../controls";
import { DetectionChart, PERIODS, ReadingChart } from "./trends";

function factsOf({ board, state, last_seen, rssi, snr, dropped, latitude, longitude }: FleetNode): Summary {
  const facts: Summary = [
    ["State", state],
    ["Board", board],
    ["Last heard", last_seen?.replace("T", " ").replace("Z", " UTC") ?? "never"],
    ["Dropped reports", amount(dropped)],
  ];
  if (rssi !== null) facts.push(["Signal", `${amount(rssi)} dBm${snr === null ? "" : `, SNR ${amount(snr)} dB`}`]);
  if (latitude !== null) facts.push(["Position", `${latitude.toFixed(5)}°, ${longitude?.toFixed(5)}°`]);
  return facts;
}

export function TwinPanel({ folder, node, stamp }: { folder: string; node: FleetNode; stamp: number }): JSX.Element {
  const [period, setPeriod] = useState("604800");
  const { value: twin, error } = useAnswer("twin", { fleet: folder, node: node.node, seconds: Number(period) }, [
    Math.floor(stamp / 10),
    node.state,
  ]);
  const installs =
    twin?.installs.map(({ place, number, model, state }) => [
      model,
      `${place}`,
      number > 0 ? `${number}` : "",
      state,
    ]) ?? [];
  const hasReadings = twin !== undefined && twin.readings.series.length > 0;
  return (
    <>
      <section>
        <h1>{node.node}</h1>
        <Problem error={error ?? node.problem} />
        <Facts summary={factsOf(node)} />
        {installs.length > 0 && <Table rows={[["Model", "Place", "Deployment", "State"], ...installs]} />}
      </section>
      <section>
        <div class="row">
          <h2 class="grows">Reports</h2>
          <Select label="Up to the latest report" value={period} options={PERIODS} onChange={setPeriod} />
        </div>
        {hasReadings && <ReadingChart {...twin.readings} />}
        {twin && (installs.length > 0 || !hasReadings) && <DetectionChart {...twin.detections} />}
      </section>
    </>
  );
}
