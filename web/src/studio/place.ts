// Where the user is. It lives in the address, so that Back and reloading work.
import { useEffect, useState } from "preact/hooks";
import type { Task, Workspace } from "./answers";

export type Choices = Partial<Record<string, string>>;

export interface PageProps {
  choices: Choices;
  workspace: Workspace;
  task: Task;
  /** After starting or cancelling one. */
  refreshTask: () => void;
}

export function linkTo(page: string, choices: Record<string, string | number | undefined> = {}): string {
  const given = Object.entries(choices).flatMap(([key, value]) => (value === undefined ? [] : [[key, `${value}`]]));
  return `#${page}?${new URLSearchParams(given)}`;
}

export function goTo(...place: Parameters<typeof linkTo>): void {
  location.hash = linkTo(...place);
}

export function usePlace(): [string, Choices] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [page = "", query] = hash.slice(1).split("?");
  return [page, Object.fromEntries(new URLSearchParams(query))];
}
