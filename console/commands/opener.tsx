import type { JSX } from 'preact';
import { Icon, type IconName } from '../parts/icon.js';
import { useStore } from '../store.js';
import { t } from '../text/language.js';
import { lacks, role } from '../token.js';
import { FORM_ROLES, type FormName } from './command.js';

interface OpenerProps<Form> {
  form: Form;
  open(form: NoInfer<Form>): void;
  primary?: boolean;
  icon?: IconName;
}

/** The button that opens a form. It shows a lock if the token cannot send that form, which then offers to take another. */
export function Opener<Form extends FormName>({ form, open, primary, icon }: OpenerProps<Form>): JSX.Element {
  const isLocked = lacks(useStore(role), FORM_ROLES[form]);
  const shown = isLocked ? 'lock' : icon;
  return (
    <button
      type="button"
      class={isLocked ? 'locked' : primary ? 'primary' : undefined}
      title={isLocked ? t.token.needs(t.roles[FORM_ROLES[form]]) : undefined}
      onClick={() => open(form)}
    >
      {shown && <Icon name={shown} />}
      {t[form].name}
    </button>
  );
}
