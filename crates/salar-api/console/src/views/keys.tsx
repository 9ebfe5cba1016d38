import { useQuery } from "../address";
import { ask, useView } from "../api";
import { Empty, Filter, Heading, Pending, Table } from "../parts/basics";
import { Confirm } from "../parts/confirm";
import { count, matches } from "../text";

type Key = [id: string, fingerprint: string];

export function Keys() {
  const [search] = useQuery("q");
  const view = useView<{ accepted: number; may_decide: boolean; waiting: Key[]; rejected: Key[]; denied: Key[] }>(
    "keys",
    {},
    2,
  );
  const { data } = view;
  if (!data) return <Pending view={view} />;
  const found = (keys: Key[]) => keys.filter((key) => matches(search, ...key));
  const cells = ([id, fingerprint]: Key) => [<span class="name">{id}</span>, <code>{fingerprint}</code>];
  const decide = (verb: string, [id, fingerprint]: Key) => (
    <Confirm
      label={verb}
      kind={verb === "Accept" ? "primary" : undefined}
      question={`${verb} the key of ${id}?`}
      action={() => ask(`${verb.toLowerCase()}-key`, { id, fingerprint }).then(view.reload)}
    >
      <p>
        On that machine, <code>salar call --local key.finger</code> should print this fingerprint.
      </p>
      <pre>{fingerprint}</pre>
    </Confirm>
  );
  const others = (title: string, about: string, keys: Key[]) =>
    keys.length > 0 && (
      <>
        <div class="section">
          <h2>{title}</h2>
          <span class="faint">{about}</span>
        </div>
        <Table columns={["Machine", "Fingerprint"]} rows={found(keys)} cells={cells} />
      </>
    );
  return (
    <>
      <Heading title="Keys">
        <Filter label="Filter by name or fingerprint" />
      </Heading>
      {data.waiting.length === 0 ? (
        <Empty title="No key waits for acceptance.">
          The master has accepted {count(data.accepted, "key")}. A new minion's key appears here when it first connects.
        </Empty>
      ) : (
        <Table
          columns={["Machine", "Fingerprint", ""]}
          rows={found(data.waiting)}
          cells={(key) => [
            ...cells(key),
            data.may_decide && (
              <div class="actions">
                {decide("Reject", key)}
                {decide("Accept", key)}
              </div>
            ),
          ]}
        />
      )}
      {others("Denied", "Each claims the name of a machine that has another key.", data.denied)}
      {others("Rejected", "These machines cannot connect.", data.rejected)}
    </>
  );
}
