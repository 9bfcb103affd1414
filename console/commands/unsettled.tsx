import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Notice } from '../parts/states.js';
import { useStore } from '../store.js';
import { t } from '../text/language.js';
import type { Command } from './command.js';
import { CommandDialog } from './command-dialog.js';
import { sending, unsettled } from './outbox.js';

/** Shows, on every page, each command that is still waiting to be settled. */
export function UnsettledCommands(): JSX.Element {
  const inFlight = useStore(sending);
  const commands = useStore(unsettled).filter(({ id }) => !inFlight.includes(id));
  const [reviewed, setReviewed] = useState<Command>();
  return (
    <>
      {commands.map((command) => (
        <Notice key={command.id} tone="warn">
          <p>
            <bdi>{t.unsettled.notice(t[command.form].name, command.subject)}</bdi>
          </p>
          <button type="button" onClick={() => setReviewed(command)}>
            {t.unsettled.review}
          </button>
        </Notice>
      ))}
      {reviewed && (
        <CommandDialog form={reviewed.form} subject={reviewed.subject} close={() => setReviewed(undefined)} />
      )}
    </>
  );
}
