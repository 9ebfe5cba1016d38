import { to } from "../address";
import { targetOf } from "../text";
import type { Problem } from "../types";
import { Badge, Began, Machines } from "./basics";

/** Returns what is most likely to mend a problem. */
function remedy({ status, recurring, revision, previous, function: name }: Problem): string {
  if (recurring) return "Another program keeps changing this. Stop that program, or let the state allow its change.";
  if (status === "drifted")
    return "The machine differs from its states. Plan a run to see the difference, and apply it.";
  if (name === "state.compile")
    return "Mend what the message names. `salar check` finds faults in the tree before a run.";
  if (name === "state.verify") return "The health check failed after a change. Mend the change, and plan it again.";
  if (revision && previous && revision !== previous) {
    return "The tree had changed since the run before, so look at that commit first. Mend or revert it, and plan again.";
  }
  if (revision && previous)
    return "The tree had not changed, so look at the machine, its pillar and what it depends on.";
  return "Mend the cause that the message names, and plan again.";
}

/** Shows a problem with its remedy. `first` is the machine that had it first. */
export function ProblemCard(properties: { problem: Problem; stateKey: string; first: string; machines?: string[] }) {
  const { problem, stateKey, first, machines } = properties;
  return (
    <div class="state">
      <div class="line">
        <Badge status={problem.recurring ? "slowed" : problem.status} />
        <strong>
          <a href={to(["machines", first, "states", stateKey])}>{problem.title}</a>
        </strong>
        <span class="faint">{problem.sls && `${problem.function} in ${problem.sls}`}</span>
        {machines && <Machines ids={machines} />}
      </div>
      <p class="comment">{problem.comment}</p>
      <p class="onset">
        <Began onset={problem} verb={problem.status === "failed" ? "fail" : "differ"} />
      </p>
      <p class="remedy">
        {remedy(problem)} <a href={to(["jobs", problem.jid])}>See the run</a>
        {" · "}
        <a href={to(["plans", "new"], { target: targetOf(machines ?? [first]), mods: problem.sls ?? "" })}>
          Plan a run
        </a>
      </p>
    </div>
  );
}
