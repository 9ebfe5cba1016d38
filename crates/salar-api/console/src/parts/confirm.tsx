import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../api";
import { Failure, type Parent } from "./basics";

interface Properties extends Parent {
  label: string;
  /** The question that is put before the action. */
  question: string;
  action: () => Promise<unknown>;
  kind?: "primary" | "danger";
  disabled?: boolean;
}

function Dialog({ label, question, action, kind, children, close }: Properties & { close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const { isBusy, error, run } = useAction();
  // The answer is to the question as it was first put, whatever arrives meanwhile.
  const [asked] = useState({ question, action, children });
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={close} aria-label={label}>
      <h2>{asked.question}</h2>
      {asked.children}
      <Failure message={error} />
      <div class="actions">
        <button type="button" onClick={close}>
          Go back
        </button>
        <button
          type="button"
          class={kind ?? "primary"}
          disabled={isBusy}
          onClick={() => run(() => asked.action().then(close))}
        >
          {label}
        </button>
      </div>
    </dialog>
  );
}

/** A button that asks before it acts. */
export function Confirm(properties: Properties) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={properties.kind} disabled={properties.disabled} onClick={() => setOpen(true)}>
        {properties.label}
      </button>
      {isOpen && <Dialog {...properties} close={() => setOpen(false)} />}
    </>
  );
}
