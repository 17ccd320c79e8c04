// A simulated radio source at an antenna array. Each array, resolution and word length has a model of its own.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { post, useAction, useAnswer } from "../api";
import { Button, Empty, type Option, Problem, Select, Slider } from "../controls";
import type { PageProps } from "../place";
import { resultsStamp, TaskProgress } from "../TaskProgress";
import { Bench } from "./Bench";

const RESOLUTIONS = [9, 18, 24, 36, 45].map((degrees): Option => [`${degrees}`, `${degrees}°`]);
const WORD_LENGTHS = ["int8", "int16", "int32", "float32", "float64"];

export function DirectionBench(props: PageProps): JSX.Element {
  const { workspace, task, refreshTask } = props;
  const [design, setDesign] = useState({ antennas: 4, resolution: 18, precision: "int8" });
  const [snr, setSnr] = useState(10);
  const [wantedAngle, setAngle] = useState(65);
  const found = useAnswer("array-model", design, resultsStamp(task));
  const training = useAction();
  // Two antennas cannot tell one side of their line from the other.
  const widest = design.antennas === 2 ? 179 : 359;
  const angle = Math.min(wantedAngle, widest);
  const settings = { antennas: `${design.antennas}`, snr: `${snr}`, angle: `${angle}` };
  const model = !found.busy && found.value?.trained ? found.value.model : undefined;
  const form = (): JSX.Element => (
    <>
      <h2>Simulated source</h2>
      <Slider label="Angle" unit="°" min={0} max={widest} value={angle} onChange={setAngle} />
      <Slider label="SNR" unit=" dB" min={-20} max={30} value={snr} onChange={setSnr} />
      <h2>Array and model</h2>
      <div class="fields">
        <Select
          label="Antennas"
          value={`${design.antennas}`}
          options={["2", "3", "4", "5", "6", "7", "8"]}
          onChange={(own) => setDesign({ ...design, antennas: Number(own) })}
        />
        <Select
          label="Resolution"
          value={`${design.resolution}`}
          options={RESOLUTIONS}
          onChange={(own) => setDesign({ ...design, resolution: Number(own) })}
        />
        <Select
          label="Word length"
          value={design.precision}
          options={WORD_LENGTHS}
          onChange={(precision) => setDesign({ ...design, precision })}
        />
      </div>
    </>
  );
  return (
    <Bench
      workspace={workspace}
      query={model ? { model, simulator: "array", settings } : null}
      settings={form}
      again="New noise"
    >
      <TaskProgress kind="bench model" {...props} />
      <Problem error={found.error ?? training.error} />
      {!found.busy && !model && !(task.kind === "bench model" && task.state === "running") && (
        <Empty title="These settings have no model yet">
          <p>One is trained on 20,000 simulated bursts at 0 to 20 dB, in some seconds, and is kept for next time.</p>
          <Button primary onClick={() => training.run(() => post("array-model", design).then(refreshTask))}>
            Train the model
          </Button>
        </Empty>
      )}
    </Bench>
  );
}
