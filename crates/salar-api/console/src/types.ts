/** The shapes of what the master sends. Every time is in microseconds since 1970. */

export interface Session {
  user: string;
  master: string;
  keys: boolean;
  second_person: boolean;
  job_cache: boolean;
  lacking_clients: string[];
}

export const HEALTHS = ["right", "drifted", "failed", "silent", "unknown"] as const;
export type Health = (typeof HEALTHS)[number];
export type Counts = Record<Health, number>;

/** When something began to go wrong, at which revision of the tree, and after which other. */
export interface Onset {
  since: number;
  revision: string;
  previous: string;
}

export interface Problem extends Onset {
  status: "failed" | "drifted";
  function: string;
  title: string;
  sls: string | null;
  comment: string;
  jid: string;
  recurring: boolean;
}

/** The result of a state that did not end as it began. */
export interface State {
  key: string;
  title: string;
  function: string;
  sls?: string | null;
  status: string;
  comment: string;
  changes: Record<string, unknown>;
  unknown?: boolean;
}

export interface Outcome {
  states?: State[];
  value?: unknown;
}

/** The machines that fared alike. A large job leaves out some outcomes, which are then fetched one by one. */
export interface Group {
  jid: string;
  digest: string;
  status: string;
  machines: string[];
  outcome?: Outcome;
}

export interface Results {
  groups: Group[];
  onsets: Record<string, Onset & { machine: string }>;
}

export interface Run {
  jid: string;
  taken: number;
  function: string;
  revision: string;
  dry: boolean;
}

export interface Job {
  jid: string;
  function: unknown;
  user?: string | null;
  target?: unknown;
  arguments?: unknown[];
}
