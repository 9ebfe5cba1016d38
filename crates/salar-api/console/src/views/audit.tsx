import { to, useQuery } from "../address";
import { useView } from "../api";
import { Badge, Empty, Filter, Heading, Pending, Table } from "../parts/basics";
import { matches } from "../text";

interface Entry {
  taken: number;
  user: string;
  peer: string;
  action: string;
  details: Record<string, string>;
  outcome: string;
  reason?: string;
}

/** The master sends this many entries at a time. */
const PAGE = 200;

function Details({ entry }: { entry: Entry }) {
  const places: Record<string, string> = {
    jid: entry.action.endsWith("-plan") ? "plans" : "jobs",
    rollout: "rollouts",
  };
  return (
    <>
      <span class="machines">
        {Object.entries(entry.details).map(([name, value]) => {
          const place = places[name];
          return (
            <span key={name}>
              <span class="faint">{name}</span> {place ? <a href={to([place, value])}>{value}</a> : value}
            </span>
          );
        })}
      </span>
      {entry.reason && <p class="comment sentence">{entry.reason}</p>}
    </>
  );
}

export function Audit() {
  const [search] = useQuery("q");
  const [before] = useQuery("before");
  const view = useView<{ entries: Entry[]; all: boolean }>("audit", before ? { before: Number(before) } : {});
  const { data } = view;
  if (!data) return <Pending view={view} />;
  const rows = data.entries.filter((entry) => matches(search, entry));
  return (
    <>
      <Heading title="Audit log">
        <Filter label="Filter these entries" />
      </Heading>
      {!data.all && <p class="faint">These are your own actions. The right @events shows everyone's.</p>}
      {rows.length === 0 ? (
        <Empty title="No entry matches.">
          Every login and every action in the console is logged, also if it is refused.
        </Empty>
      ) : (
        <Table
          columns={["When", "Who", "Action", "Outcome", "Details"]}
          rows={rows}
          cells={(entry) => [
            <time class="long">
              {new Date(entry.taken / 1000).toLocaleString([], { dateStyle: "short", timeStyle: "medium" })}
            </time>,
            <span class="name" title={`from ${entry.peer}`}>
              {entry.user}
            </span>,
            <span class="verb">{entry.action.replace("-", " ")}</span>,
            <Badge status={entry.outcome} />,
            <Details entry={entry} />,
          ]}
        />
      )}
      {data.entries.length === PAGE && (
        <a class="button" href={to(["audit"], { q: search, before: String(data.entries.at(-1)?.taken) })}>
          Older entries
        </a>
      )}
    </>
  );
}
