import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { go, to } from "../address";
import { useView } from "../api";
import { matches } from "../text";
import type { FleetData } from "../views/fleet";
import { Badge } from "./basics";

/** A search for any machine, problem, job or page, which is used from the keyboard. */
export function Palette({ pages, close }: { pages: { title: string; href: string }[]; close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [search, setSearch] = useState("");
  const [chosen, setChosen] = useState(0);
  const fleet = useView<FleetData>("fleet", { hours: 0 }, 0).data;
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const all: { title: string; href: string; status?: string }[] = [
    ...pages,
    { title: "Make a plan", href: to(["plans", "new"]) },
    ...(fleet?.machines ?? []).map(([id, status]) => ({ title: id, href: to(["machines", id]), status })),
    ...(fleet?.problems ?? []).map((it) => ({ ...it, href: to(["machines", it.machine, "states", it.key]) })),
  ];
  const found = all.filter((it) => matches(search, it.title, it.status ?? "")).slice(0, 10);
  if (/^\d{20}$/.test(search)) found.push({ title: `The job ${search}`, href: to(["jobs", search]) });
  if (search) found.push({ title: `Search the jobs for “${search}”`, href: to(["jobs"], { q: search }) });
  const press = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    const href = found[chosen]?.href;
    if (step !== undefined) setChosen((chosen + step) % found.length);
    else if (event.key === "Enter" && href) {
      go(href);
      close();
    } else return;
    event.preventDefault();
  };
  return (
    <dialog ref={dialog} class="palette" onClose={close} aria-label="Search">
      <input
        aria-label="Search"
        placeholder="A machine, a problem, a job or a page"
        value={search}
        onKeyDown={press}
        onInput={(event) => {
          setSearch(event.currentTarget.value);
          setChosen(0);
        }}
      />
      {found.map((it, place) => (
        <a href={it.href} onClick={close} aria-current={place === chosen}>
          <span>{it.title}</span>
          {it.status && <Badge status={it.status} />}
        </a>
      ))}
      <p class="faint">
        <kbd>/</kbd> filters a page. <kbd>j</kbd> and <kbd>k</kbd> move through it. <kbd>g</kbd> and a page's first
        letter go there, and <kbd>g</kbd> <kbd>n</kbd> makes a plan.
      </p>
    </dialog>
  );
}
