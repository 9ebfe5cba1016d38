import { to } from "../address";
import { ask, useView } from "../api";
import { Badge, Empty, Facts, Heading, Machines, Pending, Progress, Table, When } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { Groups } from "../parts/results";
import { statesOf } from "../text";
import type { Results } from "../types";

interface Rollout {
  id: string;
  user: string;
  /** This is in seconds. */
  created: number;
  mods: unknown;
  undo_on_failure: boolean;
  status: string;
  reason: string;
  counts: Record<string, number>;
}

interface Detailed extends Rollout, Results {
  members: [id: string, wave: number, stage: string][];
  may_steer: boolean;
}

/** Each order, with the statuses in which it can be given and what it does. */
const ORDERS = [
  ["Pause", "running", "The wave that is under way runs to its end, and no other starts."],
  ["Resume", "paused halted", "Machines that failed or were silent are tried again."],
  [
    "Cancel",
    "running paused halted undoing",
    "The wave that is under way runs to its end. The rollout can never be resumed.",
  ],
] as const;

export function Rollouts() {
  const view = useView<Rollout[]>("rollouts", {}, 2);
  if (!view.data) return <Pending view={view} />;
  return (
    <>
      <Heading title="Rollouts" />
      {view.data.length === 0 ? (
        <Empty title="There are no rollouts yet.">
          A rollout brings a change to the machines in waves, and halts at a failure. Apply{" "}
          <a href={to(["plans"])}>a plan</a>, or run <code>salar apply --on 'minions:*' --canary 1</code>.
        </Empty>
      ) : (
        <Table
          columns={["Rollout", "Status", "~Machines", "~By", "When"]}
          rows={view.data}
          cells={(it) => [
            <a href={to(["rollouts", it.id])}>{statesOf(it.mods)}</a>,
            <Badge status={it.status} />,
            <span class="badges">
              {Object.entries(it.counts).map(([stage, number]) => (
                <Badge key={stage} status={stage} number={number} />
              ))}
            </span>,
            it.user,
            <When micros={it.created * 1e6} />,
          ]}
        />
      )}
    </>
  );
}

function Waves({ members }: { members: Detailed["members"] }) {
  const waves = new Map<number, Map<string, string[]>>();
  for (const [id, wave, stage] of members) {
    const stages = waves.get(wave) ?? new Map<string, string[]>();
    const ids = stages.get(stage) ?? [];
    ids.push(id);
    waves.set(wave, stages.set(stage, ids));
  }
  return (
    <Table
      columns={["Wave", "Machines"]}
      rows={[...waves].sort(([a], [b]) => a - b)}
      cells={([wave, stages]) => [
        wave,
        [...stages].map(([stage, ids]) => (
          <div key={stage} class="line">
            <Badge status={stage} number={ids.length} />
            <Machines ids={ids} />
          </div>
        )),
      ]}
    />
  );
}

export function RolloutPage({ id }: { id: string }) {
  const view = useView<Detailed>("rollout", { rollout: id }, (it) => (["done", "undone"].includes(it.status) ? 15 : 1));
  const { data } = view;
  if (!data) return <Pending view={view} />;
  const orders = ORDERS.filter(([, statuses]) => data.may_steer && statuses.split(" ").includes(data.status));
  return (
    <>
      <Heading title={`Rollout of ${statesOf(data.mods)}`} status={data.status}>
        {orders.map(([order, , effect]) => (
          <Confirm
            key={order}
            label={order}
            question={`${order} this rollout?`}
            action={() => ask(`${order.toLowerCase()}-rollout`, { rollout: id }).then(view.reload)}
          >
            <p>{effect}</p>
          </Confirm>
        ))}
      </Heading>
      {data.reason && <p class={`notice ${data.status === "halted" ? "bad" : "warning"}`}>Reason: {data.reason}.</p>}
      <Facts
        facts={[
          ["By", data.user],
          ["Started", <When micros={data.created * 1e6} />],
          ["On a failure", data.undo_on_failure ? "undo every wave" : "halt"],
          ["Rollout", <code>{id}</code>],
        ]}
      />
      <Progress counts={Object.entries(data.counts)} />
      <Waves members={data.members} />
      <Groups results={data} />
    </>
  );
}
