/** The keys that work on every page. */

import { go } from "./address";

/** Moves the focus to the first link of the next or the previous row. */
function move(step: number) {
  const rows = [...document.querySelectorAll("main tbody tr, main .line")];
  const links = [...new Set(rows.flatMap((row) => row.querySelector<HTMLElement>("a, button") ?? []))];
  const place = links.indexOf(document.activeElement as HTMLElement);
  links[place < 0 ? 0 : place + step]?.focus();
}

/** Listens for the keys, and returns the function that stops that. `places` gives an address for each key after `g`. */
export function listen(places: Map<string, string>, search: () => void): () => void {
  let previous = "";
  const press = (event: KeyboardEvent) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
    const place = previous === "g" && places.get(event.key);
    const filter = document.querySelector<HTMLElement>(".filter");
    previous = isTyping ? "" : event.key;
    if (event.key === "k" && (event.ctrlKey || event.metaKey)) search();
    else if (event.target === filter && (event.key === "ArrowDown" || event.key === "Enter")) move(1);
    else if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    else if (place) go(place);
    else if (event.key === "/" && filter) filter.focus();
    else if (event.key === "/" || event.key === "?") search();
    else if (event.key === "j" || event.key === "k") move(event.key === "j" ? 1 : -1);
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", press);
  return () => removeEventListener("keydown", press);
}
