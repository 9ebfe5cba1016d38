import { useState } from "preact/hooks";
import { type Counts, HEALTHS } from "../types";
import { Badge, toneOf } from "./basics";

export type Census = Counts & { taken: number };

const ORDER = ["failed", "drifted", "silent", "unknown", "right"] as const;
const total = (census: Census) => HEALTHS.reduce((sum, health) => sum + census[health], 0);

/** Draws how many machines had each status over time. Each count holds until the next. */
export function Chart({ points }: { points: Census[] }) {
  const [pointed, setPointed] = useState<Census>();
  const start = points[0]?.taken ?? 0;
  const end = points.at(-1)?.taken ?? 0;
  const most = Math.max(1, ...points.map(total));
  // The last count is the present one, and gets a sliver of its own.
  const x = (point?: Census) => (point ? ((point.taken - start) / Math.max(1, end - start)) * 98 : 100);
  const area = (layers: number) => {
    const height = (point: Census) => ORDER.slice(0, layers).reduce((sum, health) => sum + point[health], 0);
    return `M0 100${points.map((point, place) => `V${100 - (height(point) / most) * 100}H${x(points[place + 1])}`).join("")}V100Z`;
  };
  const label = (micros: number) =>
    new Date(micros / 1000).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  const point = (event: PointerEvent) => {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    setPointed(points.filter((it) => x(it) <= ((event.clientX - box.left) / box.width) * 100).at(-1));
  };
  return (
    <figure class="chart">
      <span class="axis">{most.toLocaleString("en")}</span>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label="The machines of each status over time"
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        {ORDER.map((health, place) => <path key={health} class={toneOf(health)} d={area(place + 1)} />).reverse()}
      </svg>
      <figcaption>
        <span>{label(pointed?.taken ?? start)}</span>
        <span class="badges">
          {pointed && HEALTHS.map((it) => pointed[it] > 0 && <Badge key={it} status={it} number={pointed[it]} />)}
        </span>
        <span>now</span>
      </figcaption>
    </figure>
  );
}
