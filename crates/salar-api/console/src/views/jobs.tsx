import { to, useQuery } from "../address";
import { useView } from "../api";
import { Badge, Empty, Facts, Filter, Heading, Pending, Progress, Revision, Table, When } from "../parts/basics";
import { Groups, tally } from "../parts/results";
import { listed, timeOfJid, typed } from "../text";
import type { Job, Results } from "../types";

interface Listed extends Job {
  awaited: number;
  tally: Record<string, number>;
}

function Tally({ job }: { job: Listed }) {
  const { returned = 0, ...runs } = job.tally;
  const others = returned - Object.values(runs).reduce((sum, number) => sum + number, 0);
  const all = Object.entries({ ...runs, returned: others, waiting: job.awaited - returned });
  return (
    <span class="badges">
      {all.map(([status, number]) => number > 0 && <Badge key={status} status={status} number={number} />)}
    </span>
  );
}

export function Jobs() {
  const [search] = useQuery("q");
  const [before] = useQuery("before");
  const view = useView<{ jobs: Listed[]; next: string | null; all: boolean }>("jobs", { search, before });
  const { data } = view;
  return (
    <>
      <Heading title="Jobs">
        <Filter label="Search by function, target or user" />
      </Heading>
      {data && !data.all && <p class="faint">These are your own jobs. The right @jobs shows everyone's.</p>}
      {!data ? (
        <Pending view={view} />
      ) : data.jobs.length === 0 ? (
        <Empty title={search ? "No job matches." : "There are no jobs."}>
          Jobs from the command line, the API and this console appear here until the master expires them.
        </Empty>
      ) : (
        <Table
          columns={["Job", "~Target", "Results", "~By", "When"]}
          rows={data.jobs}
          cells={(job) => [
            <>
              <a href={to(["jobs", job.jid])}>{listed(job.function)}</a>{" "}
              <span class="faint wide">{typed(job.arguments).slice(0, 60)}</span>
            </>,
            listed(job.target).slice(0, 60),
            <Tally job={job} />,
            listed(job.user),
            <When micros={timeOfJid(job.jid)} />,
          ]}
        />
      )}
      {data?.next && (
        <a class="button" href={to(["jobs"], { q: search, before: data.next })}>
          Older jobs
        </a>
      )}
    </>
  );
}

export function JobPage({ jid }: { jid: string }) {
  const view = useView<Job & Results & { waiting: string[]; revision: string | null }>("job", { jid }, (job) =>
    job.waiting.length ? 1 : 15,
  );
  const { data } = view;
  if (!data) return <Pending view={view} />;
  return (
    <>
      <Heading title={listed(data.function)} />
      <Facts
        facts={[
          ["Target", listed(data.target)],
          ["Arguments", typed(data.arguments) && <code>{typed(data.arguments)}</code>],
          ["By", listed(data.user)],
          ["Started", <When micros={timeOfJid(jid)} />],
          ["Commit", data.revision && <Revision of={data.revision} />],
          ["Job", <code>{jid}</code>],
        ]}
      />
      <Progress counts={tally(data, data.waiting)} />
      <Groups results={data} waiting={data.waiting} />
    </>
  );
}
