/** The small parts that every view is made of. */

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { to, useQuery } from "../address";
import type { Loaded } from "../api";
import { ago } from "../text";
import type { Onset } from "../types";

export interface Parent {
  children?: ComponentChildren;
}

const TONES: Record<string, string> = {};
for (const [tone, words] of Object.entries({
  good: "right returned done approved applied",
  warning: "drifted pending slowed paused unsure corrective undoing undone open begun",
  bad: "failed blocked halted not_undone refused",
  active: "changed running sent intentional",
  quiet: "silent",
})) {
  for (const word of words.split(" ")) TONES[word] = tone;
}

const WORDS: Record<string, string> = {
  pending: "would change",
  unsure: "may change",
  slowed: "keeps drifting",
  blocked: "not run",
  not_undone: "not undone",
  unknown: "no run yet",
  open: "to review",
};

export const toneOf = (status: string) => (Object.hasOwn(TONES, status) ? TONES[status] : "plain");
export const wordOf = (status: string) => (Object.hasOwn(WORDS, status) ? WORDS[status] : status);

export function Badge({ status, number }: { status: string; number?: number }) {
  return (
    <span class={`badge ${toneOf(status)}`}>
      {number !== undefined && `${number.toLocaleString("en")} `}
      {wordOf(status)}
    </span>
  );
}

export function When({ micros }: { micros?: number | null }) {
  if (!micros) return <span class="faint">never</span>;
  const date = new Date(micros / 1000);
  return <time title={date.toLocaleString()}>{ago(micros)}</time>;
}

export function Revision({ of }: { of?: string | null }) {
  return of ? <code title={of}>{of.replace(/^([0-9a-f]{8})[0-9a-f]+/, "$1")}</code> : null;
}

/** Says when a problem began, and at which commit. */
export function Began({ onset, verb }: { onset: Onset; verb: string }) {
  return (
    <>
      Began to {verb} <When micros={onset.since} />
      {onset.revision && " at commit "}
      <Revision of={onset.revision} />
      {onset.revision && onset.previous === onset.revision && ", which the run before had too"}
      {onset.revision && onset.previous && onset.previous !== onset.revision && (
        <>
          ; the run before was at <Revision of={onset.previous} />
        </>
      )}
      .
    </>
  );
}

export const MachineLink = ({ id }: { id: string }) => (
  <a href={to(["machines", id])} class="name">
    {id}
  </a>
);

/** Names the first few machines, and the others on request. */
export function Machines({ ids }: { ids: string[] }) {
  const [most, setMost] = useState(8);
  return (
    <span class="machines">
      {ids.slice(0, most).map((id) => (
        <MachineLink key={id} id={id} />
      ))}
      {ids.length > most && (
        <button type="button" class="link" onClick={() => setMost(most + 500)}>
          and {(ids.length - most).toLocaleString("en")} more
        </button>
      )}
    </span>
  );
}

export function Heading({ title, status, children }: { title: string; status?: string } & Parent) {
  useEffect(() => {
    document.title = `${title} · salar`;
  }, [title]);
  return (
    <header class="heading">
      <h1>{title}</h1>
      {status && <Badge status={status} />}
      <div class="actions">{children}</div>
    </header>
  );
}

export function Empty({ title, children }: { title: string } & Parent) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Failure({ message }: { message?: string }) {
  return message ? (
    <p class="notice bad sentence" role="alert">
      {message}
    </p>
  ) : null;
}

/** Stands for a view that has no data: it is on its way, or was refused. */
export function Pending({ view }: { view: Loaded<unknown> }) {
  return view.error ? <Failure message={view.error.message} /> : <p class="faint loading">Loading…</p>;
}

export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A field whose text is the `q` of the address. The key `/` leads to it. */
export function Filter({ label }: { label: string }) {
  const [text, setText] = useQuery("q");
  return (
    <input
      type="search"
      class="filter"
      aria-label={label}
      placeholder={`${label}  ( / )`}
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
}

/** Shows the first items of a list, and a hundred more at each request. */
export function useSome<T>(items: T[], first = 100): [T[], ComponentChildren] {
  const [most, setMost] = useState(first);
  const more = items.length > most && (
    <button type="button" class="more" onClick={() => setMost(most + 100)}>
      Show more ({(items.length - most).toLocaleString("en")} left)
    </button>
  );
  return [items.slice(0, most), more];
}

/** A table. A column whose name starts with `~` is left out on a narrow screen. */
export function Table<T>({
  columns,
  rows,
  cells,
}: {
  columns: string[];
  rows: T[];
  cells: (row: T) => ComponentChildren[];
}) {
  const [some, more] = useSome(rows);
  const kind = (place: number) => (columns[place]?.startsWith("~") ? "wide" : undefined);
  return (
    <div class="card">
      <table>
        <thead>
          <tr>
            {columns.map((name, place) => (
              <th key={name} class={kind(place)}>
                {name.replace("~", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {some.map((row) => (
            <tr>
              {cells(row).map((cell, place) => (
                <td key={columns[place]} class={kind(place)}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </div>
  );
}

/** A bar that shows the share of each status, with the numbers below it. */
export function Progress({ counts }: { counts: [string, number][] }) {
  const some = counts.filter(([, number]) => number > 0);
  return (
    <div class="progress">
      <div class="bar">
        {some.map(([status, number]) => (
          <i key={status} class={toneOf(status)} style={{ flexGrow: number }} />
        ))}
      </div>
      <div class="badges">
        {some.map(([status, number]) => (
          <Badge key={status} status={status} number={number} />
        ))}
      </div>
    </div>
  );
}
