/** Every view has an address after the `#`, with its filters as a query. */

import { signal, useSignal } from "./signal";

const hash = signal(location.hash);
addEventListener("hashchange", () => hash.set(location.hash));

/** Returns the address of a view. */
export function to(path: (string | number)[], query: Record<string, string> = {}): string {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${given && `?${given}`}`;
}

export function go(address: string) {
  location.hash = address;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function parse(address: string) {
  const [path = "", query = ""] = address.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

export const useAddress = () => parse(useSignal(hash));

/** Keeps a filter in the address, without a step in the browser's history for each change. */
export function useQuery(name: string): [string, (value: string) => void] {
  const set = (value: string) => {
    const { path, query } = parse(location.hash);
    history.replaceState(null, "", to(path, { ...query, [name]: value }));
    hash.set(location.hash);
  };
  return [useAddress().query[name] ?? "", set];
}
