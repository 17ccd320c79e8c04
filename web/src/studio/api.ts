// Requests to the server, and hooks that keep their answers.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answers } from "./answers";

type Route = keyof Answers;

const token = new URLSearchParams(location.search).get("token") ?? "";

export function addressOf(route: Route, query?: object): string {
  return `api/${route}?${new URLSearchParams({ token, with: query ? JSON.stringify(query) : "" })}`;
}

async function ask<Answer>(address: string, options?: RequestInit): Promise<Answer> {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the studio does not answer; start it again, and open its new link");
  });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = await (isJson ? response.json() : response.arrayBuffer());
  if (!response.ok) throw new Error(answer.error ?? response.statusText);
  return answer;
}

export function get<Name extends Route>(route: Name, query?: object): Promise<Answers[Name]> {
  return ask(addressOf(route, query));
}

export function post<Name extends Route>(route: Name, body: object = {}): Promise<Answers[Name]> {
  return ask(addressOf(route), { method: "POST", body: JSON.stringify(body) });
}

export async function upload(file: string, body: Blob): Promise<void> {
  await get("upload", { file, bytes: body.size });
  await ask(addressOf("upload", { file }), { method: "PUT", body });
}

export interface Answer<Value, Query> {
  /** The latest, which while `busy` is that of an earlier query. */
  value?: Value;
  query?: Query;
  error?: string;
  busy: boolean;
}

/**
 * Asks again whenever the query or `stamp` changes, unless the query is null. Only one request is under way at a time,
 * so the queries of a drag or a slider that are overtaken are never sent.
 */
export function useAnswer<Name extends Route, Query extends object>(
  route: Name,
  query: Query | null,
  stamp: unknown = 0,
  send: typeof get | typeof post = get,
): Answer<Answers[Name], Query> {
  const key = JSON.stringify([route, query, stamp]);
  const [answer, setAnswer] = useState<{ key?: string; value?: Answers[Name]; query?: Query; error?: string }>({});
  const isAsking = useRef(false);
  useEffect(() => {
    if (query === null || answer.key === key || isAsking.current) return;
    isAsking.current = true;
    send(route, query)
      .then(
        (value) => ({ value }),
        (error: Error) => ({ error: error.message }),
      )
      .then((outcome) => {
        isAsking.current = false;
        setAnswer({ key, query, ...outcome });
      });
  });
  if (query === null) return { busy: false };
  return { ...answer, error: answer.key === key ? answer.error : undefined, busy: answer.key !== key };
}

export interface Action {
  run: (work: () => Promise<unknown>) => Promise<void>;
  busy: boolean;
  error?: string;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run: Action["run"] = async (work) => {
    setState({ busy: true });
    const error = await work().then(
      () => undefined,
      (failure: Error) => failure.message,
    );
    setState({ busy: false, error });
  };
  return { run, ...state };
}

/** A number that goes up on call, and by itself at any interval while the page can be seen. */
export function useStamp(milliseconds = 0): [number, () => void] {
  const [stamp, setStamp] = useState(0);
  useEffect(() => {
    if (milliseconds === 0) return;
    const timer = setInterval(() => document.hidden || setStamp((old) => old + 1), milliseconds);
    return () => clearInterval(timer);
  }, [milliseconds]);
  return [stamp, () => setStamp((old) => old + 1)];
}
