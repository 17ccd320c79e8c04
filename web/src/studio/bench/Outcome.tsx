// One run on the host and on the device, side by side.
import type { JSX } from "preact";
import { amount, duration, extent, percent } from "../../charts/format";
import { Outline } from "../../charts/Outline";
import { Figures } from "../../report/Report";
import { Table } from "../../report/Table";
import type { BenchRun, Verdict } from "../answers";
import { Polar } from "./Polar";

const MUSIC_DECIBELS = 40;

function answerOf({ task, resolution }: BenchRun, { answers, outputs, angle }: Verdict): string {
  if (angle !== undefined) return `${angle.toFixed(1)}°`;
  if (task === "regression") return amount(outputs[0] ?? NaN);
  if (task === undefined) return `output ${outputs.indexOf(Math.max(...outputs)) + 1}`;
  return answers.map(({ label }) => (resolution ? `${label}°` : label)).join(", ") || "none";
}

function softmax(logits: number[]): number[] {
  const weights = logits.map((logit) => Math.exp(logit - Math.max(...logits)));
  const sum = weights.reduce((all, weight) => all + weight, 0);
  return weights.map((weight) => weight / sum);
}

function Directions({ run, music }: { run: BenchRun; music: NonNullable<BenchRun["music"]> }): JSX.Element {
  const { labels = [], resolution = 0, device } = run;
  const shares = softmax(device.outputs);
  const sectors = labels.map((label, i) => {
    const arc = Array.from({ length: 13 }, (_, step): [number, number] => [
      Number.parseFloat(label) + (resolution * step) / 12,
      shares[i] ?? 0,
    ]);
    return [[0, 0] as [number, number], ...arc];
  });
  const spectrum = music.spectrum.map(([degrees, decibels]): [number, number] => [
    degrees,
    Math.max(1 + decibels / MUSIC_DECIBELS, 0),
  ]);
  const truth = Number(run.truth);
  return (
    <section class="pair">
      <Polar
        title={`The model on the device: ${answerOf(run, device)}`}
        colour="var(--good)"
        shapes={sectors}
        rings={["25 %", "50 %", "75 %", "100 %"]}
        found={device.angle}
        truth={truth}
      />
      <Polar
        title={`MUSIC on the host: ${music.angle.toFixed(1)}°`}
        colour="var(--bad)"
        shapes={[spectrum]}
        rings={["−30 dB", "−20 dB", "−10 dB", "0 dB"]}
        found={music.angle}
        truth={truth}
      />
    </section>
  );
}

export function Outcome({ run, isEmulated }: { run: BenchRun; isEmulated: boolean }): JSX.Element {
  const { host, device, labels, task } = run;
  const place = isEmulated ? "Emulator" : "Board";
  const differences = host.outputs.map((value, i) => Math.abs(value - (device.outputs[i] ?? NaN)));
  const cycles =
    device.cycles === undefined ? undefined : `${amount(device.cycles)} ${isEmulated ? "modelled " : ""}cycles`;
  const deviceTime = [device.seconds === undefined ? undefined : duration(device.seconds), cycles]
    .filter(Boolean)
    .join(", ");
  const shares = task === "classification" ? softmax(device.outputs) : undefined;
  const rows = host.outputs.map((value, i) => [
    (labels?.length === host.outputs.length && labels[i]) || `${i + 1}`,
    amount(value, 6),
    amount(device.outputs[i] ?? NaN, 6),
    ...(shares ? [percent(shares[i] ?? 0)] : []),
  ]);
  return (
    <>
      <Figures
        figures={[
          { name: "Host", value: answerOf(run, host), note: `${duration(host.seconds ?? 0)}, measured` },
          { name: place, value: answerOf(run, device), note: deviceTime || "not timed" },
          {
            name: "Outputs",
            value: run.identical ? "Identical" : "Different",
            note: run.identical ? "byte for byte" : `by up to ${extent(differences)[1].toExponential(1)}`,
          },
        ]}
      />
      {device.caveat && <p>The device's time is an estimate: {device.caveat}.</p>}
      {run.music && <Directions run={run} music={run.music} />}
      <section>
        <h2>Input and outputs</h2>
        {run.truth !== undefined && <p>Simulated, with the label “{run.truth}”.</p>}
        {run.outline && <Outline channels={run.outline} />}
        <Table
          rows={[["Output", "Host", place, ...(shares ? ["Confidence"] : [])], ...rows]}
          bars={shares && { column: 3, shares }}
        />
      </section>
    </>
  );
}
