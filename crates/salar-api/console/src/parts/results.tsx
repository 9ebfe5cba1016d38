/** The results of a job, a plan or a rollout, grouped by identical outcome. */

import { useState } from "preact/hooks";
import { to, useQuery } from "../address";
import { useView } from "../api";
import { count, matches } from "../text";
import type { Group, Outcome, Results, State } from "../types";
import { Badge, Began, Empty, Filter, MachineLink, Machines, type Parent, Pending, useSome } from "./basics";
import { Changes, Data } from "./data";

export function StateResult({ state, href, children }: { state: State; href?: string } & Parent) {
  return (
    <div class="state">
      <div class="line">
        <Badge status={state.status} />
        <strong>{href ? <a href={href}>{state.title}</a> : state.title}</strong>
        <span class="faint">
          {state.function}
          {state.sls && ` in ${state.sls}`}
        </span>
      </div>
      {state.comment && <p class="comment">{state.comment}</p>}
      {state.unknown && <p class="faint">A dry run cannot know all that this state will do.</p>}
      {children}
      <Changes changes={state.changes} />
    </div>
  );
}

function Body({ outcome, group, onsets }: { outcome: Outcome; group: Group; onsets: Results["onsets"] }) {
  const [states, more] = useSome(outcome.states ?? [], 50);
  if (!outcome.states) {
    return (
      <div class="state">
        <Data value={outcome.value} />
      </div>
    );
  }
  return (
    <>
      {states.length === 0 && <p class="state faint">There is nothing to change.</p>}
      {states.map((state) => {
        const onset = state.status === "failed" && onsets[state.key];
        const href = state.status === "unsure" ? "" : to(["machines", group.machines[0] ?? "", "states", state.key]);
        return (
          <StateResult state={state} href={href}>
            {onset && (
              <p class="onset">
                <Began onset={onset} verb="fail" /> It was first seen on <MachineLink id={onset.machine} />.
              </p>
            )}
          </StateResult>
        );
      })}
      {more}
    </>
  );
}

function FetchedBody({ group }: { group: Group }) {
  const view = useView<Results>("job", { jid: group.jid, id: group.machines[0] }, 0);
  const outcome = view.data?.groups[0]?.outcome;
  return outcome ? <Body outcome={outcome} group={group} onsets={view.data?.onsets ?? {}} /> : <Pending view={view} />;
}

function Card({ group, onsets, isOdd }: { group: Group; onsets: Results["onsets"]; isOdd: boolean }) {
  const [isWanted, setWanted] = useState(false);
  return (
    <section class="card">
      <div class="line top">
        <Badge status={group.status} />
        <strong>{count(group.machines.length, "machine")}</strong>
        {isOdd && <span class="badge warning">odd</span>}
        <Machines ids={group.machines} />
      </div>
      {group.outcome ? (
        <Body outcome={group.outcome} group={group} onsets={onsets} />
      ) : isWanted ? (
        <FetchedBody group={group} />
      ) : (
        <button type="button" class="more" onClick={() => setWanted(true)}>
          Show this outcome
        </button>
      )}
    </section>
  );
}

/** Counts the machines of each status, for a bar of progress. */
export function tally({ groups }: Results, waiting: string[]): [string, number][] {
  const counts = new Map<string, number>();
  for (const { status, machines } of groups) counts.set(status, (counts.get(status) ?? 0) + machines.length);
  return [...counts, ["waiting", waiting.length]];
}

export function Groups({ results, waiting = [] }: { results: Results; waiting?: string[] }) {
  const [search] = useQuery("q");
  const found = results.groups.filter((it) => !search || matches(search, it.status, it.machines, it.outcome));
  const [groups, more] = useSome(found, 50);
  const largest = Math.max(0, ...results.groups.map((it) => it.machines.length));
  return (
    <>
      <div class="section">
        <h2>{count(results.groups.length, "outcome")}</h2>
        {(results.groups.length > 1 || search) && <Filter label="Find a machine or a state" />}
      </div>
      {results.groups.length === 0 && (
        <Empty title="No machine has answered yet.">Results appear as they arrive.</Empty>
      )}
      {results.groups.length > 0 && found.length === 0 && <Empty title="No outcome matches.">Try fewer words.</Empty>}
      {groups.map((group) => (
        <Card key={group.digest} group={group} onsets={results.onsets} isOdd={group.machines.length * 5 <= largest} />
      ))}
      {more}
      {waiting.length > 0 && (
        <section class="card">
          <div class="line top">
            <Badge status="waiting" />
            <strong>{count(waiting.length, "machine")}</strong>
            <Machines ids={waiting} />
          </div>
        </section>
      )}
    </>
  );
}
