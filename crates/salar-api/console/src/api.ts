/** Requests to the master, and the hooks that keep a view fresh. */

import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { signal } from "./signal";

/** The master's refusal of a request. A status of 0 means that it could not be reached. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const isReachable = signal(true);
export const hasSession = signal(true);

/** Sends a request to a path that is relative to the page. With no body, it is a GET. */
export async function request<T>(path: string, body?: object): Promise<T> {
  const headers = { accept: "application/json", "content-type": "application/json" };
  let status = 0;
  let reply: { return: T };
  try {
    const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
    // A proxy answers for a master that is away, and not in JSON.
    reply = await response.json();
    status = response.status;
  } catch {
    isReachable.set(false);
    throw new Refusal(0, "The master cannot be reached.");
  }
  isReachable.set(true);
  if (status === 401) hasSession.set(false);
  if (status >= 400) throw new Refusal(status, String(reply.return));
  return reply.return;
}

/** Asks for the data of a view, or for an action. */
export const ask = <T>(name: string, args: object = {}) => request<T>(`data/${name}`, args);

export interface Loaded<T> {
  data?: T;
  error?: Refusal;
  reload: () => void;
}

/**
 * Loads a view, and loads it again every `seconds` while the page is in sight. With 0 it loads only once.
 * The last data stays while the master is away, and a master that is back is found by itself.
 */
export function useView<T>(name: string, args: object = {}, seconds: number | ((data: T) => number) = 4): Loaded<T> {
  const [state, setState] = useState<{ data?: T; error?: Refusal }>({});
  const pace = useRef(seconds);
  pace.current = seconds;
  const load = useRef(() => {});
  const wanted = JSON.stringify(args);
  useEffect(() => {
    let timer = 0;
    let latest = 0;
    load.current = async () => {
      clearTimeout(timer);
      const own = ++latest;
      let wait = 2;
      try {
        const data = await ask<T>(name, JSON.parse(wanted));
        if (own !== latest) return;
        setState({ data });
        wait = typeof pace.current === "number" ? pace.current : pace.current(data);
      } catch (caught) {
        if (own !== latest) return;
        const error = caught as Refusal;
        setState((old) => (error.status === 0 ? old : { error }));
        if (error.status !== 0) wait = pace.current === 0 ? 0 : 10;
      }
      if (wait > 0) timer = setTimeout(refresh, wait * 1000);
    };
    const refresh = () => document.hidden || load.current();
    load.current();
    document.addEventListener("visibilitychange", refresh);
    return () => {
      latest++;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [name, wanted]);
  return { ...state, reload: useCallback(() => load.current(), []) };
}

/** Runs work one at a time, and keeps the message of its failure. */
export function useAction() {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState("");
  const run = useCallback(async (work: () => Promise<unknown>) => {
    setBusy(true);
    setError("");
    await work().catch((caught: Error) => setError(caught.message));
    setBusy(false);
  }, []);
  return { isBusy, error, run };
}
