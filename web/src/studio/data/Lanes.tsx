// The pictures of a recording. Each keeps drawing its last answer, moved and stretched, until the next has come.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Axis, Frame } from "../../charts/Frame";
import { amount, extent } from "../../charts/format";
import { Ramp, Raster } from "../../charts/Raster";
import type { Recording, Span } from "../answers";
import { useAnswer } from "../api";
import { Problem } from "../controls";

interface Props {
  file: string;
  recording: Recording;
  view: Span;
  width: number;
}

function timeAxis({ rate }: Recording, { from, to }: Span): Axis {
  return { title: rate > 0 ? "Time (s)" : "Time (samples)", range: [from / (rate || 1), to / (rate || 1)] };
}

/** Whole samples, and no more columns than there are of those. */
function queryOf({ file, view, width }: Props): { file: string; columns: number } & Span {
  const [from, to] = [Math.floor(view.from), Math.ceil(view.to)];
  return { file, from, to, columns: Math.min(width, to - from) };
}

/** In columns and the channel's own values: the band between the lows and the highs of each stretch between gaps. */
function band(extremes: Float32Array, channel: number, channels: number): { path: string; values: number[] } {
  const values: number[] = [];
  let [path, forth, back] = ["", "", ""];
  for (let column = 0, at = 2 * channel; at < extremes.length + 2 * channels; column++, at += 2 * channels) {
    const [low = NaN, high = NaN] = extremes.subarray(at, at + 2);
    if (Number.isNaN(low)) {
      if (forth) path += `M${forth}${back}Z`;
      [forth, back] = ["", ""];
    } else {
      values.push(low, high);
      forth += `${column + 0.5},${high.toPrecision(7)} `;
      back = `${column + 0.5},${low.toPrecision(7)} ${back}`;
    }
  }
  return { path, values };
}

export function Waveforms(props: Props): JSX.Element {
  const { recording, view } = props;
  const { value, query, error } = useAnswer("extremes", queryOf(props));
  const { channels, units, rate } = recording;
  const bands = useMemo(
    () => channels.map((_, channel) => band(new Float32Array(value ?? new ArrayBuffer()), channel, channels.length)),
    [value, channels],
  );
  const height = Math.max(Math.round(150 / channels.length), channels.length > 3 ? 72 : 90);
  return (
    <>
      <Problem error={error} />
      {bands.map(({ path, values }, channel) => (
        <Frame
          key={channel}
          x={{ ...timeAxis(recording, view), hidden: true }}
          y={{
            title:
              units && 7 * `${channels[channel]} (${units})`.length < height + 15
                ? `${channels[channel]} (${units})`
                : (channels[channel] ?? ""),
            range: extent(values),
          }}
          height={height}
        >
          {(x, y) => {
            if (!query) return null;
            const [left, right] = [x(query.from / (rate || 1)), x(query.to / (rate || 1))];
            return (
              <path
                class="waveform"
                d={path}
                transform={`matrix(${(right - left) / query.columns} 0 0 ${y(1) - y(0)} ${left} ${y(0)})`}
              />
            );
          }}
        </Frame>
      ))}
    </>
  );
}

/** From the lower quartile, which is the background, to the loudest. */
function contrastOf(shades: Uint8Array): [number, number] {
  const some = shades.filter((shade, i) => i % 13 === 0 && shade > 0).sort();
  const brightest = shades.reduce((most, shade) => Math.max(most, shade), 60);
  return [Math.min(Math.max(some[some.length >> 2] ?? 0, brightest - 160), brightest - 60), brightest];
}

export function Spectrogram(props: Props & { channel: number }): JSX.Element {
  const { recording, view, channel } = props;
  const { value, query, error } = useAnswer("spectrogram", { ...queryOf(props), channel });
  const shades = useMemo(() => new Uint8Array(value ?? new ArrayBuffer()), [value]);
  const contrast = useMemo(() => contrastOf(shades), [shades]);
  const rate = recording.rate || 1;
  const inKilohertz = rate >= 4000;
  const top = rate / (inKilohertz ? 2000 : 2);
  const title = `Frequency (${recording.rate === 0 ? "cycles a sample" : inKilohertz ? "kHz" : "Hz"})`;
  return (
    <>
      <Problem error={error} />
      <Frame x={timeAxis(recording, view)} y={{ title, range: [0, top] }} height={recording.audio ? 310 : 220}>
        {(x, y) =>
          value &&
          query && (
            <Raster
              shades={shades}
              rows={recording.bins}
              contrast={contrast}
              x={[x(query.from / rate), x(query.to / rate)]}
              y={[y(0), y(top)]}
            />
          )
        }
      </Frame>
      <div class="shade-key">
        <Ramp low={`−${amount((contrast[1] - contrast[0]) * recording.decibels_per_shade)}`} high="0 dB" />
      </div>
    </>
  );
}
