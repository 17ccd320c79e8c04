import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { glow } from "./colours";
import type { Range } from "./format";

interface Props {
  /** [columns, rows], each column from the bottom up. */
  shades: Uint8Array;
  rows: number;
  /** The shades that are darkest and brightest. */
  contrast: Range;
  /** In pixels. */
  x: Range;
  y: Range;
}

function picture(shades: Uint8Array, rows: number, darkest: number, brightest: number): string {
  const columns = shades.length / rows;
  const image = new ImageData(columns, rows);
  const palette = Uint32Array.from({ length: 256 }, (_, shade) => {
    const parts = glow((shade - darkest) / (brightest - darkest)).match(/\d+/g) ?? [];
    return new Uint32Array(Uint8Array.from([...parts, 255], Number).buffer)[0] ?? 0;
  });
  const pixels = new Uint32Array(image.data.buffer);
  shades.forEach((shade, i) => {
    pixels[(rows - 1 - (i % rows)) * columns + Math.floor(i / rows)] = palette[shade] ?? 0;
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas.toDataURL("image/jpeg", 0.95);
}

export function Raster({ shades, rows, contrast: [darkest, brightest], x, y }: Props): JSX.Element {
  const address = useMemo(() => picture(shades, rows, darkest, brightest), [shades, rows, darkest, brightest]);
  return <image href={address} x={x[0]} width={x[1] - x[0]} y={y[1]} height={y[0] - y[1]} preserveAspectRatio="none" />;
}

/** What the colours stand for. */
export function Ramp({ low, high }: { low: string; high: string }): JSX.Element {
  return (
    <span class="ramp">
      {low}
      <i style={{ background: `linear-gradient(to right, ${glow.ticks(10).map(glow).join()})` }} />
      {high}
    </span>
  );
}
