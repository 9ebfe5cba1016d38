import { useEffect, useState } from "preact/hooks";

/** Makes a value that any code can set, and that components can follow. */
export function signal<T>(initial: T) {
  let value = initial;
  const listeners = new Set<(value: T) => void>();
  return {
    get: () => value,
    set(next: T) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    listeners,
  };
}

/** Returns the value of a signal, and renders the component again when that changes. */
export function useSignal<T>(source: ReturnType<typeof signal<T>>): T {
  const [value, setValue] = useState(source.get());
  useEffect(() => {
    source.listeners.add(setValue);
    setValue(source.get());
    return () => void source.listeners.delete(setValue);
  }, [source]);
  return value;
}
