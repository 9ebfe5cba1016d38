import { go, to, useAddress } from "../address";
import { ask, useAction, useView } from "../api";
import { Badge, Empty, Facts, Failure, Heading, Pending, Progress, Revision, Table, When } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { Groups, tally } from "../parts/results";
import { count, listed, statesOf } from "../text";
import type { Results, Session } from "../types";

interface Plan {
  jid: string;
  target: string;
  mods: string[];
  verify: string[];
  canary: number;
  batch: string | null;
  undo_on_failure: boolean;
  note: string;
  author: string;
  created: number;
  status: "open" | "approved" | "rejected" | "applied";
  machines: number;
  decided_by?: string;
  applied_by?: string;
  rollout?: string;
}

interface Review extends Plan, Results {
  waiting: string[];
  approved: number;
  /** Why this user cannot take the plan's next step. */
  obstacle: string | null;
  revision: string | null;
}

function waves({ canary, batch }: Plan): string {
  const rest = batch ? `${batch} at a time` : canary ? "the rest" : "all at once";
  return canary ? `${canary} first, then ${rest}` : rest;
}

export function Plans() {
  const view = useView<Plan[]>("plans");
  if (!view.data) return <Pending view={view} />;
  return (
    <>
      <Heading title="Plans">
        <a class="button primary" href={to(["plans", "new"])}>
          Make a plan
        </a>
      </Heading>
      {view.data.length === 0 ? (
        <Empty title="There are no plans yet.">
          A plan shows what a run would change, and changes nothing. Once it is approved, it rolls out just as it was
          reviewed.
        </Empty>
      ) : (
        <Table
          columns={["Plan", "Status", "~Target", "~Machines", "~By", "When"]}
          rows={view.data}
          cells={(plan) => [
            <a href={to(["plans", plan.jid])}>{plan.note || statesOf(plan.mods)}</a>,
            <Badge status={plan.status} />,
            plan.target.slice(0, 60),
            plan.machines,
            plan.author,
            <When micros={plan.created} />,
          ]}
        />
      )}
    </>
  );
}

export function NewPlan({ session }: { session: Session }) {
  const { query } = useAddress();
  const { isBusy, error, run } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement));
    const plan = { ...form, canary: Number(form.canary), undo_on_failure: "undo_on_failure" in form };
    run(async () => go(to(["plans", (await ask<{ jid: string }>("make-plan", plan)).jid])));
  };
  return (
    <>
      <Heading title="Make a plan" />
      <form class="card form" onSubmit={submit}>
        <label>
          Machines
          <input name="target" required defaultValue={query.target ?? "*"} spellcheck={false} />
          <small>A compound target, such as web* and G@os:Debian.</small>
        </label>
        <label>
          States
          <input name="mods" defaultValue={query.mods ?? ""} placeholder="the highstate" spellcheck={false} />
          <small>SLS names. With none, each machine gets what the top file gives it.</small>
        </label>
        <label>
          Canaries
          <input name="canary" type="number" min="0" defaultValue="1" />
          <small>This many machines get the change first.</small>
        </label>
        <label>
          Batch
          <input name="batch" defaultValue="25%" placeholder="all the rest" />
          <small>The size of each further wave, such as 10 or 25%.</small>
        </label>
        <label>
          Health check
          <input name="verify" spellcheck={false} />
          <small>SLS names to run afterwards. If they fail, that machine's run is undone.</small>
        </label>
        <label>
          Note
          <input name="note" maxLength={500} />
          <small>What the change is for.</small>
        </label>
        <label class="check">
          <input name="undo_on_failure" type="checkbox" /> Take back the waves so far if a machine fails
        </label>
        <div class="whole">
          <Failure message={error} />
          <button type="submit" class="primary" disabled={isBusy}>
            Start the dry run
          </button>{" "}
          <span class="faint">
            Nothing changes until {session.second_person ? "a second person approves the plan" : "the plan is approved"}{" "}
            and it is applied.
          </span>
        </div>
      </form>
    </>
  );
}

export function PlanPage({ jid }: { jid: string }) {
  const view = useView<Review>("plan", { jid }, (plan) => (plan.waiting.length && plan.status === "open" ? 1 : 4));
  const plan = view.data;
  if (!plan) return <Pending view={view} />;
  const answered = plan.machines - plan.waiting.length;
  const changing = plan.groups.reduce((sum, it) => sum + (it.status === "right" ? 0 : it.machines.length), 0);
  const apply = async () => go(to(["rollouts", (await ask<{ rollout: string }>("apply-plan", { jid })).rollout]));
  return (
    <>
      <Heading title={plan.note || `Plan for ${statesOf(plan.mods)}`} status={plan.status}>
        {(plan.status === "open" || plan.status === "approved") && (
          <Confirm
            label="Reject"
            question="Reject this plan?"
            action={() => ask("reject-plan", { jid }).then(view.reload)}
          >
            <p>It can then never be applied.</p>
          </Confirm>
        )}
        {plan.status === "open" && (
          <Confirm
            label="Approve"
            kind="primary"
            disabled={!!plan.obstacle}
            question={`Approve these changes to ${count(changing, "machine")}?`}
            action={() => ask("approve-plan", { jid, answered }).then(view.reload)}
          >
            <p>Nothing changes until the plan is applied.</p>
            {plan.waiting.length > 0 && (
              <p class="notice warning">It leaves out {count(plan.waiting.length, "machine")} with no answer.</p>
            )}
          </Confirm>
        )}
        {plan.status === "approved" && (
          <Confirm
            label="Apply"
            kind="primary"
            disabled={!!plan.obstacle}
            question={`Roll this plan out to ${count(plan.approved, "machine")}?`}
            action={apply}
          >
            <p>
              The waves are {waves(plan)}. A machine that would now do anything else refuses, and halts the rollout.
            </p>
          </Confirm>
        )}
        {plan.rollout && (
          <a class="button primary" href={to(["rollouts", plan.rollout])}>
            See its rollout
          </a>
        )}
      </Heading>
      {plan.obstacle && answered > 0 && <p class="notice warning sentence">{plan.obstacle}.</p>}
      <Facts
        facts={[
          ["Target", plan.target.slice(0, 200)],
          ["States", statesOf(plan.mods)],
          ["Commit", plan.revision && <Revision of={plan.revision} />],
          ["Waves", waves(plan)],
          ["Health check", listed(plan.verify)],
          ["On a failure", plan.undo_on_failure ? "undo every wave" : "halt"],
          ["Made by", plan.author],
          ["Made", <When micros={plan.created} />],
          [plan.status === "rejected" ? "Rejected by" : "Approved by", plan.decided_by],
          ["Applied by", plan.applied_by],
        ]}
      />
      <Progress counts={tally(plan, plan.waiting)} />
      <Groups results={plan} waiting={plan.waiting} />
    </>
  );
}
