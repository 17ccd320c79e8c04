// A recording's lanes with its labels over them: zooming, moving, selecting and listening.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { category } from "../../charts/colours";
import { MARGIN, useWidth } from "../../charts/Frame";
import type { Recording, Span } from "../answers";
import { Button, Problem, Select } from "../controls";
import { Spectrogram, Waveforms } from "./Lanes";
import { usePlayer } from "./player";

const FEWEST_PERIODS = 16;
const MOST_LABELS_DRAWN = 300;

export function around({ from, to }: Span, periods: number): Span {
  const spare = Math.max(2 * (to - from), FEWEST_PERIODS);
  return { from: Math.max(from - spare, 0), to: Math.min(to + spare, periods) };
}

interface Props {
  file: string;
  recording: Recording;
  classes: string[];
  view: Span;
  onView: (view: Span) => void;
  selection?: Span;
  onSelect: (selection?: Span) => void;
  onPickLabel: (index: number) => void;
}

export function Viewer({
  file,
  recording,
  classes,
  view,
  onView,
  selection,
  onSelect,
  onPickLabel,
}: Props): JSX.Element {
  const [box, width] = useWidth<HTMLDivElement>();
  const [channel, setChannel] = useState(0);
  const anchor = useRef<number>(undefined);
  const player = usePlayer(file, recording.rate);
  const { periods } = recording;
  const span = view.to - view.from;

  const show = (from: number, length: number): void => {
    const start = Math.min(Math.max(from, 0), periods - length);
    onView({ from: start, to: start + length });
  };
  const zoom = (
    factor: number,
    pivot = selection ? (selection.from + selection.to) / 2 : view.from + span / 2,
  ): void => {
    const length = Math.min(Math.max(span * factor, FEWEST_PERIODS), periods);
    show(pivot - ((pivot - view.from) * length) / span, length);
  };
  const timeAt = ({ clientX }: MouseEvent): number => {
    const share = (clientX - (box.current?.getBoundingClientRect().left ?? 0)) / width;
    return view.from + Math.min(Math.max(share, 0), 1) * span;
  };
  const play = (): void => player.toggle(selection ?? view);
  const keys: Record<string, () => void> = {
    ArrowLeft: () => show(view.from - span / 5, span),
    ArrowRight: () => show(view.from + span / 5, span),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    "0": () => show(0, periods),
    s: () => onSelect({ from: view.from + span / 4, to: view.to - span / 4 }),
    Escape: () => onSelect(),
    ...(recording.audio && { " ": play }),
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== event.currentTarget || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key])
      return;
    event.preventDefault();
    keys[event.key]?.();
  };
  const onWheel = (event: WheelEvent): void => {
    const sideways = event.shiftKey ? event.deltaY || event.deltaX : event.deltaX;
    if (!event.ctrlKey && !sideways) return;
    event.preventDefault();
    if (event.ctrlKey) zoom(2 ** (event.deltaY / 150), timeAt(event));
    else show(view.from + (sideways * span) / width, span);
  };
  const onPointerDown = (event: PointerEvent): void => {
    if (event.target !== event.currentTarget || event.button !== 0) return;
    box.current?.setPointerCapture(event.pointerId);
    anchor.current = timeAt(event);
    onSelect();
  };
  const onPointerMove = (event: PointerEvent): void => {
    if (event.buttons === 0) anchor.current = undefined;
    if (anchor.current === undefined) return;
    onSelect({ from: Math.min(anchor.current, timeAt(event)), to: Math.max(anchor.current, timeAt(event)) });
  };
  const placed = ({ from, to }: Span): { left: string; right: string } => ({
    left: `${Math.max((100 * (from - view.from)) / span, -1)}%`,
    right: `${Math.max((100 * (view.to - to)) / span, -1)}%`,
  });
  const visible = recording.labels.flatMap((label, index) =>
    label.to >= view.from && label.from <= view.to ? { ...label, index } : [],
  );
  const lanes = { file, recording, view, width };
  return (
    <section>
      <div class="row">
        <h2 class="grows">{file}</h2>
        {recording.audio && (
          <Button primary onClick={play}>
            {player.position === undefined ? "Play" : "Stop"}
          </Button>
        )}
        <Button onClick={() => zoom(0.5)}>Zoom in</Button>
        <Button onClick={() => zoom(2)}>Zoom out</Button>
        <Button onClick={() => show(0, periods)}>Show all</Button>
      </div>
      <div class="lanes">
        {width > 0 && <Waveforms {...lanes} />}
        {width > 0 && <Spectrogram {...lanes} channel={channel} />}
        <div
          ref={box}
          class="overlay"
          style={{ left: `${MARGIN.left}px`, right: `${MARGIN.right}px` }}
          role="application"
          aria-label="Timeline"
          aria-describedby="timeline-keys"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the keys that are listed below it
          tabIndex={0}
          {...{ onKeyDown, onWheel, onPointerDown, onPointerMove }}
        >
          {visible.slice(0, MOST_LABELS_DRAWN).map(({ label, index, ...own }) => (
            <div
              key={index}
              class={own.start === undefined ? "stretch whole" : "stretch"}
              style={{ ...placed(own), "--hue": category(Math.max(classes.indexOf(label), 0)) }}
            >
              <button type="button" tabIndex={-1} title={label} onClick={() => onPickLabel(index)}>
                {label}
              </button>
            </div>
          ))}
          {selection && <div class="selection" style={placed(selection)} />}
          {player.position !== undefined && (
            <div class="selection" style={placed({ from: player.position, to: player.position })} />
          )}
        </div>
      </div>
      {span < periods && (
        <input
          type="range"
          aria-label="Position"
          min={0}
          max={periods - span}
          step="any"
          value={view.from}
          onInput={(event) => show(event.currentTarget.valueAsNumber, span)}
        />
      )}
      <Problem error={player.error} />
      <div class="row ends">
        <p class="grows keys" id="timeline-keys">
          Drag to select. Ctrl and the wheel, or <kbd>+</kbd> <kbd>-</kbd> <kbd>0</kbd>, zoom; <kbd>←</kbd> <kbd>→</kbd>{" "}
          move; <kbd>s</kbd> selects
          {recording.audio && (
            <>
              ; <kbd>Space</kbd> plays
            </>
          )}
          .{visible.length > MOST_LABELS_DRAWN && " Zoom in to see every label."}
          {recording.units && !recording.audio && ` Values are in ${recording.units}.`}
        </p>
        {recording.channels.length > 1 && (
          <Select
            label="Spectrogram of"
            value={`${channel}`}
            options={recording.channels.map((name, i) => [`${i}`, name])}
            onChange={(own) => setChannel(Number(own))}
          />
        )}
      </div>
    </section>
  );
}
