import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasSession, request, useAction } from "../api";
import { Failure } from "../parts/basics";

/** The form of the API's own login. The address stays, so the user arrives where they were going. */
export function Login() {
  const [backends, setBackends] = useState<string[]>();
  const { isBusy, error, run } = useAction();
  const first = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    document.title = "Log in · salar";
    first.current?.focus();
    // The form works meanwhile. If this fails, the login asks again and shows why.
    request<string[]>("data/backends").then(setBackends, () => {});
  }, []);
  const submit = (event: Event) => {
    event.preventDefault();
    const form = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement));
    run(async () => {
      const [eauth] = backends ?? (await request<string[]>("data/backends"));
      await request("../login", { eauth, ...form });
      hasSession.set(true);
    });
  };
  return (
    <main>
      <form class="card form login" onSubmit={submit}>
        <h1 class="brand">
          <img src="icon.svg" alt="" /> salar
        </h1>
        <label>
          Name
          <input ref={first} name="username" required autocomplete="username" autocapitalize="none" />
        </label>
        <label>
          Password
          <input name="password" type="password" required autocomplete="current-password" />
        </label>
        {backends && backends.length > 1 && (
          <label>
            Backend
            <select name="eauth">
              {backends.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
        )}
        {backends?.length === 0 && (
          <p class="notice warning">Nobody can log in until the master has `external_auth`.</p>
        )}
        <Failure message={error} />
        <button type="submit" class="primary" disabled={isBusy}>
          Log in
        </button>
      </form>
    </main>
  );
}
