// The map, coloured by the nodes' states, detections or readings; and the detections over time.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { glow } from "../../charts/colours";
import { Legend } from "../../charts/Frame";
import { amount, counted, extent, utc } from "../../charts/format";
import { Ramp } from "../../charts/Raster";
import type { Detections, Fleet, FleetNode } from "../answers";
import { useAnswer } from "../api";
import { type Option, Problem, Select } from "../controls";
import { NodeMap, type Pin } from "./NodeMap";
import { DetectionChart, horizonName, PERIODS } from "./trends";

const MOODS = {
  well: { name: "Up to date", colour: "var(--category-2)" },
  busy: { name: "Updating", colour: "var(--good)" },
  unheard: { name: "Never heard", colour: "var(--faint)" },
  troubled: { name: "Has a problem", colour: "var(--bad)" },
};

export function colourOfState(state: string): string {
  if (state === "up to date" || state === "updated") return MOODS.well.colour;
  if (state === "waiting" || state === "sending") return MOODS.busy.colour;
  return (state === "never heard" || state === "cancelled" ? MOODS.unheard : MOODS.troubled).colour;
}

type Look = Omit<Pin, "name" | "position">;

interface Layer {
  /** Nothing leaves the node off the map. */
  look: (node: FleetNode) => Look | undefined;
  key: JSX.Element;
}

/** `layer` is "state", "detections" or a horizon. All horizons share one scale, so that they can be compared. */
function layerOf(layer: string, { readings, nodes }: Fleet, detections?: Detections): Layer {
  const radius = nodes.length > 200 ? 5 : 8;
  if (layer === "state") {
    const look: Layer["look"] = ({ state, problem }) => ({
      colour: problem ? MOODS.troubled.colour : colourOfState(state),
      radius,
      note: problem || state,
    });
    return { look, key: <Legend entries={Object.values(MOODS)} /> };
  }
  if (layer === "detections") {
    const counts = new Map(Object.entries(detections?.nodes ?? {}));
    const most = extent(counts.values())[1];
    const look: Layer["look"] = ({ node }) => {
      const count = counts.get(node) ?? 0;
      return {
        colour: count > 0 ? "var(--good)" : "var(--faint)",
        radius: Math.max(2 * radius * Math.sqrt(count / most), 3),
        note: counted(count, "detection"),
      };
    };
    return { look, key: <p>Area shows the count, up to {amount(most)}.</p> };
  }
  const latest = new Map(Object.entries(readings));
  const [low, high] = extent([...latest.values()].flatMap(({ values }) => values));
  const look: Layer["look"] = ({ node }) => {
    const own = latest.get(node);
    const value = own?.values[Number(layer)];
    if (!own || value === undefined) return undefined;
    return {
      colour: glow((value - low) / (high - low || 1)),
      radius: 1.8 * radius,
      note: `${amount(value)}, reported ${utc(own.time)} UTC`,
    };
  };
  return { look, key: <Ramp low={amount(low, 3)} high={`${amount(high, 3)}, in the sensors' units`} /> };
}

interface Props {
  folder: string;
  fleet: Fleet;
  /** One for each node. */
  nodes: FleetNode[];
  stamp: number;
  onPick: (name: string) => void;
}

export function Overview({ folder, fleet, nodes, stamp, onPick }: Props): JSX.Element {
  const [layer, setLayer] = useState("state");
  const [period, setPeriod] = useState("604800");
  const detections = useAnswer("detections", { fleet: folder, seconds: Number(period) }, Math.floor(stamp / 10));
  const { look, key } = useMemo(() => layerOf(layer, fleet, detections.value), [layer, fleet, detections.value]);
  const pins = useMemo(
    () =>
      nodes.flatMap((node): Pin | [] => {
        const own = look(node);
        return own && node.latitude !== null && node.longitude !== null
          ? { name: node.node, position: [node.latitude, node.longitude], ...own }
          : [];
      }),
    [nodes, look],
  );
  const horizons = extent([0, ...Object.values(fleet.readings).map(({ values }) => values.length)])[1];
  const layers: Option[] = [
    ["state", "State"],
    ["detections", "Detections"],
    ...Array.from(
      { length: horizons },
      (_, horizon): Option => [`${horizon}`, `Readings: ${horizonName(horizon).toLowerCase()}`],
    ),
  ];
  const unplaced = nodes.filter((node) => node.latitude === null).length;
  return (
    <>
      <section>
        <div class="row ends">
          <Select label="Map of" value={layer} options={layers} onChange={setLayer} />
          <span class="grows" />
          {key}
        </div>
        <NodeMap pins={pins} closestTiles={fleet.tiles} onPick={onPick} />
        {unplaced > 0 && (
          <p>
            Not on the map: {counted(unplaced, "node")} added without <code>--at LAT,LON</code>.
          </p>
        )}
      </section>
      <section>
        <div class="row">
          <h2 class="grows">Detections</h2>
          <Select label="Up to the latest report" value={period} options={PERIODS} onChange={setPeriod} />
        </div>
        <Problem error={detections.error} />
        {detections.value && <DetectionChart {...detections.value} />}
      </section>
    </>
  );
}
