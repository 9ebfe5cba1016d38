/** The frame of the console: the session, the navigation, and the view that the address names. */

import { render } from "preact";
import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { to, useAddress } from "./address";
import { hasSession, isReachable, request, useView } from "./api";
import { listen } from "./keyboard";
import { Empty, Failure, Pending } from "./parts/basics";
import { Palette } from "./parts/palette";
import { useSignal } from "./signal";
import type { Session } from "./types";
import { Audit } from "./views/audit";
import { Fleet, MachineList } from "./views/fleet";
import { JobPage, Jobs } from "./views/jobs";
import { Keys } from "./views/keys";
import { Login } from "./views/login";
import { Machine } from "./views/machine";
import { NewPlan, PlanPage, Plans } from "./views/plans";
import { RolloutPage, Rollouts } from "./views/rollouts";

const PAGES = ["Fleet", "Machines", "Jobs", "Plans", "Rollouts", "Keys", "Audit"].map((title) => {
  const name = title.toLowerCase();
  return { title, name, href: to([name]) };
});
const PLACES = new Map([
  ...PAGES.map(({ name, href }) => [name.charAt(0), href] as const),
  ["n", to(["plans", "new"])],
]);

function View({ path, session }: { path: string[]; session: Session }) {
  const [error] = useErrorBoundary();
  const [page = "fleet", id, tab, item] = path;
  if (error) return <Failure message={`This view cannot be shown: ${error}`} />;
  switch (page) {
    case "fleet":
      return <Fleet />;
    case "machines":
      return id ? <Machine id={id} tab={tab} item={item} /> : <MachineList />;
    case "jobs":
      return id ? <JobPage jid={id} /> : <Jobs />;
    case "plans":
      return id === "new" ? <NewPlan session={session} /> : id ? <PlanPage jid={id} /> : <Plans />;
    case "rollouts":
      return id ? <RolloutPage id={id} /> : <Rollouts />;
    case "keys":
      return <Keys />;
    case "audit":
      return <Audit />;
    default:
      return (
        <Empty title="There is no such page.">
          <a href={to([])}>Go to the fleet.</a>
        </Empty>
      );
  }
}

/** Shows the page light or dark. Until the user chooses, it follows the system. */
function setTheme(theme: string | null) {
  if (theme) document.documentElement.style.colorScheme = theme;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.style.colorScheme || system) === "dark" ? "light" : "dark";
  setTheme(theme);
  localStorage.setItem("salar-theme", theme);
}

function Frame() {
  const { path } = useAddress();
  const view = useView<Session>("session", {}, 30);
  const isAway = !useSignal(isReachable);
  const [isSearching, setSearching] = useState(false);
  useLayoutEffect(() => listen(PLACES, () => setSearching(true)), []);
  const session = view.data;
  const pages = PAGES.filter(({ name }) => name !== "keys" || session?.keys);
  // If the master cannot be reached the session goes on, and the page says so.
  const logOut = () =>
    request("../logout", {}).then(
      () => hasSession.set(false),
      () => {},
    );
  return (
    <>
      <header class="frame">
        <a class="brand" href={to([])} title={session?.master}>
          <img src="icon.svg" alt="" /> salar
        </a>
        <nav aria-label="Pages">
          {pages.map(({ title, name, href }) => (
            <a key={name} href={href} aria-current={name === (path[0] ?? "fleet")}>
              {title}
            </a>
          ))}
        </nav>
        <div class="actions">
          <button type="button" onClick={() => setSearching(true)}>
            Search <kbd class="wide">Ctrl K</kbd>
          </button>
          <button type="button" onClick={switchTheme}>
            Theme
          </button>
          <button type="button" onClick={logOut}>
            Log out <span class="wide name faint">{session?.user}</span>
          </button>
        </div>
      </header>
      {isAway && (
        <p class="notice bad away" role="alert">
          The master cannot be reached, so this page may be out of date. It will catch up by itself.
        </p>
      )}
      <main>
        {session?.job_cache === false && (
          <p class="notice warning">The master's job_cache is off, so no results are recorded.</p>
        )}
        {session?.lacking_clients.includes("local") && (
          <p class="notice warning">
            The console cannot act on machines until the master's netapi_enable_clients has local.
          </p>
        )}
        {session ? <View key={path.slice(0, 2).join("/")} path={path} session={session} /> : <Pending view={view} />}
      </main>
      {isSearching && <Palette pages={pages} close={() => setSearching(false)} />}
    </>
  );
}

const Console = () => (useSignal(hasSession) ? <Frame /> : <Login />);

setTheme(localStorage.getItem("salar-theme"));
render(<Console />, document.getElementById("console") ?? document.body);
