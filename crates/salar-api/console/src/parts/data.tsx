/** Shows what a machine has sent. All of it goes into the page as text. */

import { isMap, plain } from "../text";
import { useSome } from "./basics";

function Diff({ text }: { text: string }) {
  const [lines, more] = useSome(
    text
      .replace(/^--- ?.*\n\+\+\+ ?.*\n/, "")
      .replace(/\n$/, "")
      .split("\n"),
    300,
  );
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
  return (
    <>
      <pre class="diff">
        {lines.map((line) => (
          <span class={kinds[line.charAt(0)]}>{`${line}\n`}</span>
        ))}
      </pre>
      {more}
    </>
  );
}

function Entries({ entries }: { entries: [string, unknown][] }) {
  const [some, more] = useSome(entries, 200);
  return (
    <>
      <dl class="data">
        {some.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Data value={value} />
            </dd>
          </div>
        ))}
      </dl>
      {more}
    </>
  );
}

export function Data({ value }: { value: unknown }) {
  if (typeof value === "string" && /^@@ -\d/m.test(value)) return <Diff text={value} />;
  if (typeof value === "string" && value.includes("\n")) return <pre>{value}</pre>;
  if (isMap(value) && Object.keys(value).length > 0) return <Entries entries={Object.entries(value)} />;
  if (Array.isArray(value) && value.some((item) => typeof item === "object" || plain(item).length > 40)) {
    return <Entries entries={value.map((item, place) => [String(place + 1), item])} />;
  }
  return <code>{Array.isArray(value) && value.length > 0 ? value.map(plain).join(", ") : plain(value)}</code>;
}

/** Shows the changes of a state. A diff gets the whole width. */
export function Changes({ changes }: { changes: Record<string, unknown> }) {
  const { diff, ...others } = changes;
  const rest = Object.entries(others).filter(([, value]) => value !== "");
  return (
    <>
      {diff !== undefined && <Data value={diff} />}
      {rest.length > 0 && <Entries entries={rest} />}
    </>
  );
}
