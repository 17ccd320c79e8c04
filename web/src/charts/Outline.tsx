import type { JSX } from "preact";
import { category } from "./colours";

/** A thumbnail of a window. Each channel has the low and high of each column in turn, from 0 to 99. */
export function Outline({ channels }: { channels: number[][] }): JSX.Element {
  const columns = (channels[0]?.length ?? 0) / 2;
  return (
    <svg class="outline" viewBox={`0 -4 ${Math.max(columns - 1, 1)} 107`} preserveAspectRatio="none" role="img">
      <title>The window's samples</title>
      {channels.map((values, channel) => {
        const places = values.map((value, i) => `${i >> 1},${99 - value}`);
        const around = [...places.filter((_, i) => i % 2 === 0), ...places.filter((_, i) => i % 2 === 1).reverse()];
        return <polygon key={channel} points={around.join(" ")} fill={category(channel)} stroke={category(channel)} />;
      })}
    </svg>
  );
}
