import { to, useQuery } from "../address";
import { useView } from "../api";
import {
  Badge,
  Empty,
  Filter,
  Heading,
  MachineLink,
  Machines,
  Pending,
  Revision,
  Table,
  toneOf,
  useSome,
  When,
  wordOf,
} from "../parts/basics";
import { type Census, Chart } from "../parts/chart";
import { ProblemCard } from "../parts/problem";
import { count, matches } from "../text";
import { type Counts, HEALTHS, type Health, type Problem } from "../types";

type Line = [
  id: string,
  status: Health,
  seen: number | null,
  ran: number | null,
  revision: string | null,
  problems: number,
];

export interface FleetData {
  now: number;
  counts: Counts;
  chart: Census[] | null;
  machines: Line[];
  problems: (Problem & { key: string; machine: string; machines: string[] })[];
  more_problems: number;
  waiting_keys: number;
}

const SPANS = [
  ["1", "Hour"],
  ["24", "Day"],
  ["168", "Week"],
  ["720", "Month"],
] as const;
const URGENCY: Health[] = ["failed", "silent", "drifted", "unknown", "right"];

function Tiles({ counts, chosen }: { counts: Counts; chosen?: string }) {
  return (
    <div class="tiles">
      {HEALTHS.map((health) => (
        <a
          key={health}
          class={`tile ${counts[health] ? toneOf(health) : "plain"}`}
          aria-current={chosen === health}
          href={to(["machines"], { status: chosen === health ? "" : health })}
        >
          <strong>{counts[health].toLocaleString("en")}</strong> {wordOf(health)}
        </a>
      ))}
    </div>
  );
}

function NoMachines({ data }: { data: FleetData }) {
  if (!data.chart) {
    return (
      <Empty title="Your rights show no machines.">
        You see the machines on which you may call <code>state.apply</code>, or all of them with <code>@jobs</code>.
      </Empty>
    );
  }
  return (
    <Empty title="The fleet has no machines yet.">
      Start <code>salar minion</code> on a machine with this master's address, and then{" "}
      <a href={to(["keys"])}>accept its key</a>.
    </Empty>
  );
}

function Problems({ data }: { data: FleetData }) {
  const [problems, more] = useSome(data.problems, 10);
  const having = (health: Health) => data.machines.filter(([, status]) => status === health).map(([id]) => id);
  const silent = having("silent");
  if (problems.length + silent.length === 0) {
    return (
      <Empty title="No problem is known.">
        A state that fails or drifts appears here. <a href={to(["plans", "new"])}>Make a plan</a> to compare the
        machines with their states now.
      </Empty>
    );
  }
  return (
    <div class="card">
      {problems.map((it) => (
        <ProblemCard
          key={it.key + it.status}
          problem={it}
          stateKey={it.key}
          first={it.machine}
          machines={it.machines}
        />
      ))}
      {more ||
        (data.more_problems > 0 && (
          <p class="state faint">The machines' own pages have {count(data.more_problems, "more problem")}.</p>
        ))}
      {silent.length > 0 && (
        <div class="state">
          <div class="line">
            <Badge status="silent" />
            <strong>No answer from {count(silent.length, "machine")}</strong>
            <Machines ids={silent} />
          </div>
          <p class="remedy">
            Check that the minion runs and can reach the master. If the machine is gone, delete its key with{" "}
            <code>salar key -d</code>.
          </p>
        </div>
      )}
    </div>
  );
}

export function Fleet() {
  const [hours, setHours] = useQuery("hours");
  const view = useView<FleetData>("fleet", { hours: Number(hours) || 24 });
  const { data } = view;
  if (!data) return <Pending view={view} />;
  return (
    <>
      <Heading title="Fleet">
        <a class="button primary" href={to(["plans", "new"])}>
          Make a plan
        </a>
      </Heading>
      {data.waiting_keys > 0 && (
        <p class="notice warning">
          <a href={to(["keys"])}>{count(data.waiting_keys, "key")}</a> {data.waiting_keys === 1 ? "waits" : "wait"} for
          acceptance.
        </p>
      )}
      {data.machines.length === 0 ? (
        <NoMachines data={data} />
      ) : (
        <>
          <Tiles counts={data.counts} />
          {data.chart && (
            <div class="card">
              <div class="line top">
                <strong>{count(data.machines.length, "machine")} over time</strong>
                <div class="actions spans">
                  {SPANS.map(([value, label]) => (
                    <button
                      key={value}
                      type="button"
                      aria-pressed={value === (hours || "24")}
                      onClick={() => setHours(value)}
                    >
                      {label}
                    </button>
                  ))}
                </div>
              </div>
              <Chart points={[...data.chart, { ...data.counts, taken: data.now }]} />
            </div>
          )}
          <div class="section">
            <h2>Problems</h2>
          </div>
          <Problems data={data} />
        </>
      )}
    </>
  );
}

export function MachineList() {
  const [search] = useQuery("q");
  const [chosen] = useQuery("status");
  const view = useView<FleetData>("fleet", { hours: 0 });
  const { data } = view;
  if (!data) return <Pending view={view} />;
  const rows = data.machines
    .filter(
      ([id, status, , , revision]) => (!chosen || status === chosen) && matches(search, id, status, revision ?? ""),
    )
    .sort((a, b) => URGENCY.indexOf(a[1]) - URGENCY.indexOf(b[1]));
  return (
    <>
      <Heading title="Machines">
        <Filter label="Filter by name, status or commit" />
      </Heading>
      <Tiles counts={data.counts} chosen={chosen} />
      {data.machines.length === 0 ? (
        <NoMachines data={data} />
      ) : rows.length === 0 ? (
        <Empty title="No machine matches.">
          <a href={to(["machines"])}>Show them all.</a>
        </Empty>
      ) : (
        <Table
          columns={["Machine", "Status", "~Problems", "Last run", "~Commit", "~Last heard"]}
          rows={rows}
          cells={([id, status, seen, ran, revision, problems]) => [
            <MachineLink id={id} />,
            <Badge status={status} />,
            problems || "",
            <When micros={ran} />,
            <Revision of={revision} />,
            <When micros={seen} />,
          ]}
        />
      )}
    </>
  );
}
