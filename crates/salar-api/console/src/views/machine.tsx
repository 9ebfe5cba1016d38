import { to, useQuery } from "../address";
import { useView } from "../api";
import { Badge, Empty, Facts, Filter, Heading, Pending, Revision, Table, When } from "../parts/basics";
import { Data } from "../parts/data";
import { ProblemCard } from "../parts/problem";
import { StateResult } from "../parts/results";
import { matches, targetOf } from "../text";
import type { Health, Problem, Run, State } from "../types";
import { History, PastRun } from "./history";

interface MachineData {
  status: Health;
  seen?: number;
  ran?: number;
  revision?: string;
  problems: Record<string, Problem>;
  runs: (Run & { status: string; total: number; changed: number; failed: number })[];
  states: { key: string; title: string; taken: number; count: number }[];
  may_undo: boolean;
}

const TABS = [
  ["", "Runs"],
  ["states", "States"],
  ["history", "Changes and undo"],
  ["grains", "Grains"],
] as const;

const DRIFT: Record<string, string> = {
  "drift.applied": "The start of a watch",
  "drift.found": "Drift found",
  "drift.repaired": "Drift repaired",
  "drift.slowed": "Drift repair slowed",
};

const RunLink = ({ run }: { run: Run }) => (
  <a href={to(["jobs", run.jid])}>
    {DRIFT[run.function] ?? run.function}
    {run.dry && " (dry run)"}
  </a>
);

function Runs({ id, data }: { id: string; data: MachineData }) {
  const problems = Object.entries(data.problems);
  if (data.runs.length === 0) {
    return (
      <Empty title="No run has been recorded.">
        Runs appear here when states are applied or planned through the master.
      </Empty>
    );
  }
  return (
    <>
      {problems.length > 0 && (
        <div class="card">
          {problems.map(([key, problem]) => (
            <ProblemCard key={key} problem={problem} stateKey={key} first={id} />
          ))}
        </div>
      )}
      <Table
        columns={["Run", "Outcome", "When", "~States", "~Changes", "~Failures", "~Commit"]}
        rows={data.runs}
        cells={(run) => [
          <RunLink run={run} />,
          <Badge status={run.status} />,
          <When micros={run.taken} />,
          run.total,
          run.changed || "",
          run.failed || "",
          <Revision of={run.revision} />,
        ]}
      />
    </>
  );
}

function States({ id, data }: { id: string; data: MachineData }) {
  const [search] = useQuery("q");
  if (data.states.length === 0) {
    return <Empty title="No state has changed or failed here.">Each that does gets a history of its own.</Empty>;
  }
  return (
    <>
      <Filter label="Filter the states" />
      <Table
        columns={["State", "Problem", "Last changed or failed", "~Times"]}
        rows={data.states.filter((it) => matches(search, it.title))}
        cells={(it) => {
          const problem = data.problems[it.key];
          return [
            <a href={to(["machines", id, "states", it.key])}>{it.title}</a>,
            problem && <Badge status={problem.status} />,
            <When micros={it.taken} />,
            it.count,
          ];
        }}
      />
    </>
  );
}

function StateHistory({ id, stateKey }: { id: string; stateKey: string }) {
  const view = useView<(Run & { state: State | null })[]>("state", { id, key: stateKey }, 10);
  if (!view.data) return <Pending view={view} />;
  if (view.data.length === 0)
    return <Empty title="This state has no history here.">Its records may have expired.</Empty>;
  return (
    <>
      {view.data.map((run) => (
        <section key={run.jid} class="card">
          <div class="line top">
            <When micros={run.taken} />
            <RunLink run={run} />
            <Revision of={run.revision} />
            {run.function === "drift.repaired" && <Badge status="corrective" />}
          </div>
          {run.state && <StateResult state={run.state} />}
        </section>
      ))}
    </>
  );
}

function Grains({ id }: { id: string }) {
  const [search] = useQuery("q");
  const view = useView<Record<string, unknown>>("grains", { id }, 30);
  if (!view.data) return <Pending view={view} />;
  const all = Object.entries(view.data).sort(([a], [b]) => a.localeCompare(b));
  const found = all.filter((grain) => matches(search, ...grain));
  return (
    <>
      <Filter label="Filter the grains" />
      {found.length === 0 ? (
        <Empty title={all.length ? "No grain matches." : "The master has no grains of this machine."}>
          A minion sends its grains whenever it asks for its pillar.
        </Empty>
      ) : (
        <div class="card state">
          <Data value={Object.fromEntries(found)} />
        </div>
      )}
    </>
  );
}

export function Machine({ id, tab = "", item }: { id: string; tab?: string; item?: string }) {
  const view = useView<MachineData>("machine", { id });
  const { data } = view;
  if (!data) return <Pending view={view} />;
  return (
    <>
      <Heading title={id} status={data.status}>
        <a class="button" href={to(["plans", "new"], { target: targetOf([id]) })}>
          Plan a run
        </a>
      </Heading>
      <Facts
        facts={[
          ["Last heard", <When micros={data.seen} />],
          ["Last run", <When micros={data.ran} />],
          ["Commit", data.revision && <Revision of={data.revision} />],
        ]}
      />
      <nav class="tabs" aria-label="Parts of this machine's page">
        {TABS.map(([name, label]) => (
          <a key={name} href={to(["machines", id, name])} aria-current={name === tab}>
            {label}
          </a>
        ))}
      </nav>
      {tab === "" && <Runs id={id} data={data} />}
      {tab === "states" &&
        (item ? <StateHistory key={item} id={id} stateKey={item} /> : <States id={id} data={data} />)}
      {tab === "history" &&
        (item ? <PastRun key={item} id={id} run={Number(item)} mayUndo={data.may_undo} /> : <History id={id} />)}
      {tab === "grains" && <Grains id={id} />}
    </>
  );
}
