// Nodes on a map. Without tiles it has a grid of latitudes and longitudes, and a scale.
import { scaleLinear } from "d3-scale";
import * as L from "leaflet";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { addressOf } from "../api";

export interface Pin {
  name: string;
  position: [number, number];
  /** Any colour of CSS, or one of the style sheet's. */
  colour: string;
  radius: number;
  note: string;
}

class FolderTiles extends L.TileLayer {
  override getTileUrl({ x, y, z }: L.Coords): string {
    return addressOf("tile", { x, y, z });
  }
}

function Graticule({ map }: { map: L.Map }): JSX.Element {
  const bounds = map.getBounds();
  const { x: width, y: height } = map.getSize();
  const named = (degrees: number, sides: string): string => `${Math.abs(degrees)}° ${sides[degrees < 0 ? 1 : 0]}`;
  return (
    <svg class="graticule" aria-hidden="true">
      {scaleLinear([bounds.getSouth(), bounds.getNorth()], [0, 1])
        .ticks(height / 110)
        .map((latitude) => (
          <g key={latitude} transform={`translate(0 ${map.latLngToContainerPoint([latitude, 0]).y})`}>
            <line class="rule" x2={width} />
            <text x={width - 6} y={-4} text-anchor="end">
              {named(latitude, "NS")}
            </text>
          </g>
        ))}
      {scaleLinear([bounds.getWest(), bounds.getEast()], [0, 1])
        .ticks(width / 150)
        .map((longitude) => (
          <g key={longitude} transform={`translate(${map.latLngToContainerPoint([0, longitude]).x} 0)`}>
            <line class="rule" y2={height} />
            <text x={4} y={14}>
              {named(longitude, "EW")}
            </text>
          </g>
        ))}
    </svg>
  );
}

export function NodeMap({
  pins,
  closestTiles,
  onPick,
}: {
  pins: Pin[];
  closestTiles: number | null;
  onPick: (name: string) => void;
}): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const markers = useRef(new Map<string, L.CircleMarker>());
  const [view, setView] = useState<{ map: L.Map }>();
  const map = view?.map;
  useEffect(() => {
    if (!box.current) return;
    const own = L.map(box.current, { attributionControl: false, zoomAnimation: false, zoomSnap: 0.25, maxZoom: 19 });
    L.control.scale({ imperial: false }).addTo(own);
    if (closestTiles !== null) new FolderTiles("", { maxNativeZoom: closestTiles, maxZoom: 19 }).addTo(own);
    own.on("move resize", () => setView({ map: own })).fitWorld();
    return () => {
      own.remove();
      markers.current.clear();
    };
  }, [closestTiles]);

  // Markers are kept from one refresh to the next, and so is the view unless the nodes are others.
  useEffect(() => {
    if (!map) return;
    const old = markers.current;
    const isSame = pins.length === old.size && pins.every(({ name }) => old.has(name));
    if (!isSame && pins.length > 0)
      map.fitBounds(L.latLngBounds(pins.map((pin) => pin.position)), {
        padding: [48, 48],
        maxZoom: 17,
        animate: false,
      });
    markers.current = new Map();
    for (const { name, position, colour, radius, note } of pins) {
      // As an element, since Leaflet would take a string for HTML.
      const words = (): HTMLElement =>
        Object.assign(document.createElement("span"), { textContent: `${name}: ${note}` });
      const marker =
        old.get(name) ??
        L.circleMarker(position, { className: "pin", weight: 1, fillOpacity: 0.9 }).bindTooltip("").addTo(map);
      marker.setLatLng(position).setRadius(radius).setStyle({ fillColor: colour });
      marker.getTooltip()?.setContent(words);
      marker.off("click").on("click", () => onPick(name));
      markers.current.set(name, marker);
      old.delete(name);
    }
    for (const marker of old.values()) marker.remove();
  }, [map, pins, onPick]);
  return (
    <div class="map">
      {map && <Graticule map={map} />}
      <div ref={box} />
    </div>
  );
}
