/** Turns values into words. */

export const count = (number: number, noun: string) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const plain = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value ?? null));

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Joins a list with commas, and leaves anything else as it is. */
export const listed = (value: unknown) => (Array.isArray(value) ? value.map(plain).join(", ") : plain(value ?? ""));

/** Names the SLS files of a plan or a rollout. */
export const statesOf = (mods: unknown) => listed(mods) || "the highstate";

/** Tells whether each word of a search is in one of the texts. */
export function matches(search: string, ...texts: unknown[]): boolean {
  const whole = texts.map(plain).join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(" ")
    .every((word) => whole.includes(word));
}

export function ago(micros: number): string {
  const seconds = Math.max(0, Date.now() / 1000 - micros / 1e6);
  if (seconds < 10) return "just now";
  if (seconds < 90) return `${Math.round(seconds)} s ago`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min ago`;
  if (seconds < 129600) return `${Math.round(seconds / 3600)} h ago`;
  return `${Math.round(seconds / 86400)} days ago`;
}

/** Returns the time that a job's id spells, or 0 if it spells none. */
export function timeOfJid(jid: string): number {
  return Date.parse(jid.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)\d{6}$/, "$1-$2-$3T$4:$5:$6Z")) * 1000 || 0;
}

/** Writes a job's arguments as they would be typed. */
export function typed(args: unknown[] = []): string {
  const words = (argument: unknown) =>
    isMap(argument) && argument.__kwarg__
      ? Object.entries(argument)
          .filter(([name]) => name !== "__kwarg__")
          .map(([name, value]) => `${name}=${listed(value)}`)
      : [plain(argument)];
  return args.flatMap(words).join(" ");
}

/** Returns the compound target of these machines. An id that a list cannot hold goes in a regular expression. */
export function targetOf(ids: string[]): string {
  if (ids.every((id) => /^[\w.-]+$/.test(id))) return `L@${ids.join(",")}`;
  const escaped = (character: string) => {
    const code = character.charCodeAt(0);
    return code < 128 ? `\\x${code.toString(16).padStart(2, "0")}` : character;
  };
  return `E@${ids.map((id) => `${id.replace(/\W/g, escaped)}$`).join("|")}`;
}
