// Plays any stretch of a recording, in pieces, so that an hour starts as quickly as a second.
import { useEffect, useState } from "preact/hooks";
import type { Span } from "../answers";
import { addressOf } from "../api";

const PIECE_SECONDS = 30;

interface Player {
  /** In sample periods, while it plays. */
  position?: number;
  error?: string;
  toggle: (span: Span) => void;
}

export function usePlayer(file: string, rate: number): Player {
  const [rest, setRest] = useState<Span>();
  const [position, setPosition] = useState(0);
  const [error, setError] = useState<string>();
  useEffect(() => {
    if (!rest) return;
    const to = Math.min(rest.to, rest.from + PIECE_SECONDS * rate);
    const sound = new Audio(addressOf("sound", { file, from: rest.from, to }));
    sound.onended = () => setRest(to < rest.to ? { from: to, to: rest.to } : undefined);
    setError(undefined);
    sound.play().catch((failure: Error) => {
      if (failure.name === "AbortError") return;
      setError(`The browser cannot play it: ${failure.message}`);
      setRest(undefined);
    });
    const timer = setInterval(() => setPosition(rest.from + sound.currentTime * rate), 40);
    return () => {
      clearInterval(timer);
      sound.pause();
    };
  }, [file, rate, rest]);
  return { position: rest && Math.max(position, rest.from), error, toggle: (span) => setRest(rest ? undefined : span) };
}
