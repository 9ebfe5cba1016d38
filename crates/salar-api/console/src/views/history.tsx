/** The history that a machine keeps of itself, and undo. It is read from the machine when it is opened. */

import { useEffect, useState } from "preact/hooks";
import { go, to } from "../address";
import { ask, useAction, useView } from "../api";
import { Badge, Empty, Facts, Failure, Pending, Revision, Table, useSome, When } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { StateResult } from "../parts/results";
import { isMap, plain } from "../text";
import type { Results } from "../types";

interface Past {
  run: number;
  /** This is in seconds. */
  started: number;
  purpose: string;
  undoes: number | null;
  undone_by: number | null;
  user: string;
  revision: string | null;
  changed: number;
  corrective: number;
  failed: number;
  states?: Step[];
}

interface Step {
  id: string;
  function: string;
  sls: string | null;
  result: boolean | null;
  cause: string;
  comment: string | null;
  changes: unknown;
  irreversible: string | null;
}

/** Reads from the machine once. Each reading is a job, so none is repeated unasked. */
function useHistory<T>(id: string, run?: number) {
  const [data, setData] = useState<T>();
  const action = useAction();
  const start = action.run;
  useEffect(() => void start(() => ask<T>("read-history", { id, run }).then(setData)), [id, run, start]);
  return {
    data,
    instead: action.error ? <Failure message={action.error} /> : <p class="faint loading">Asking the machine…</p>,
  };
}

const purposeOf = (past: Past) => (past.undoes ? `undo of run ${past.undoes}` : plain(past.purpose));
const revisionOf = (past: Past) => past.revision && <Revision of={plain(past.revision)} />;

const Causes = ({ past }: { past: Past }) => (
  <span class="badges">
    {past.changed > past.corrective && <Badge status="intentional" number={past.changed - past.corrective} />}
    {past.corrective > 0 && <Badge status="corrective" number={Number(past.corrective)} />}
    {past.failed > 0 && <Badge status="failed" number={Number(past.failed)} />}
    {past.undone_by && <Badge status="undone" />}
  </span>
);

export function History({ id }: { id: string }) {
  const { data, instead } = useHistory<Past[]>(id);
  if (!data) return instead;
  if (data.length === 0)
    return <Empty title="No run has changed this machine.">A run that does can be undone from here.</Empty>;
  return (
    <>
      <p class="faint">
        A change is corrective if it mended drift, and intentional if its state was new or had been edited.
      </p>
      <Table
        columns={["Run", "Changes", "When", "~Kind", "~By", "~Commit"]}
        rows={data}
        cells={(past) => [
          <a href={to(["machines", id, "history", past.run])}>Run {past.run}</a>,
          <Causes past={past} />,
          <When micros={past.started * 1e6} />,
          purposeOf(past),
          plain(past.user),
          revisionOf(past),
        ]}
      />
    </>
  );
}

function Preview({ jid }: { jid: string }) {
  const view = useView<Results>("job", { jid }, (job) => (job.groups.length ? 0 : 0.5));
  const outcome = view.data?.groups[0]?.outcome;
  if (!outcome) return <Pending view={view} />;
  return (
    <div class="card preview">
      {outcome.states?.length === 0 && <p class="state">There is nothing to take back.</p>}
      {outcome.states?.map((state) => (
        <StateResult state={state} />
      ))}
    </div>
  );
}

/** Shows the dry run of an undo. */
function Rehearsal({ id, run }: { id: string; run: number }) {
  const [jid, setJid] = useState("");
  const { error, run: start } = useAction();
  useEffect(
    () => void start(async () => setJid((await ask<{ jid: string }>("preview-undo", { id, run })).jid)),
    [id, run, start],
  );
  return jid ? <Preview jid={jid} /> : <Failure message={error} />;
}

export function PastRun({ id, run, mayUndo }: { id: string; run: number; mayUndo: boolean }) {
  const { data, instead } = useHistory<Past>(id, run);
  const [steps, more] = useSome(data?.states ?? []);
  if (!data) return instead;
  const undo = async () => go(to(["jobs", (await ask<{ jid: string }>("undo", { id, run })).jid]));
  return (
    <>
      <div class="section">
        <h2>Run {run}</h2>
        {mayUndo && (
          <Confirm label="Undo this run" kind="danger" question={`Undo run ${run} on ${id}?`} action={undo}>
            <p>A dry run shows what the undo would do, and what it has to leave.</p>
            <Rehearsal id={id} run={run} />
          </Confirm>
        )}
      </div>
      <Facts
        facts={[
          ["When", <When micros={data.started * 1e6} />],
          ["Kind", purposeOf(data)],
          ["By", plain(data.user)],
          ["Commit", revisionOf(data)],
          [
            "Undone by",
            data.undone_by && <a href={to(["machines", id, "history", data.undone_by])}>run {data.undone_by}</a>,
          ],
        ]}
      />
      <div class="card">
        {steps.map((step) => (
          <StateResult
            state={{
              key: "",
              title: plain(step.id),
              function: plain(step.function),
              sls: step.sls,
              status: step.result === false ? "failed" : plain(step.cause),
              comment: plain(step.comment ?? ""),
              changes: isMap(step.changes) ? step.changes : {},
            }}
          >
            {step.irreversible && <p class="onset">An undo leaves this: {plain(step.irreversible)}</p>}
          </StateResult>
        ))}
        {more}
      </div>
    </>
  );
}
