import type { ComponentChildren, InputHTMLAttributes, JSX } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { NAME_LENGTH_MAX, REASON_LENGTH_MAX } from '../../src/rules/limits.js';
import { t } from '../text/language.js';

interface FieldProps
  extends Pick<InputHTMLAttributes, 'required' | 'autofocus' | 'placeholder' | 'inputMode' | 'maxLength'> {
  label: ComponentChildren;
  value: string;
  set(value: string): void;
  secret?: boolean;
  suggestions?: string[];
  /** What is wrong with the value, which keeps the form from being sent. */
  fault?: string;
}

export function Field({ label, set, secret, suggestions, fault = '', ...input }: FieldProps): JSX.Element {
  const element = useRef<HTMLInputElement>(null);
  const listId = useId();
  // The browser's own words for an empty field are in its language, which need not be the page's.
  const message = input.required && input.value.trim() === '' ? t.required : fault;
  useLayoutEffect(() => element.current?.setCustomValidity(message), [message]);
  return (
    <label class="field">
      <span>{label}</span>
      <input
        {...input}
        {...(secret ? ({ type: 'password' } as const) : ({ type: 'text' } as const))}
        ref={element}
        {...(suggestions && ({ list: listId } as object))}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={(event) => set(event.currentTarget.value)}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </label>
  );
}

export function NameField({ fault, ...field }: FieldProps): JSX.Element {
  const name = field.value.trim();
  const isBad = [...name].length > NAME_LENGTH_MAX || /^\.\.?$|\p{Cc}/u.test(name);
  return <Field {...field} fault={isBad ? t.badName(NAME_LENGTH_MAX) : fault} />;
}

const TYPING_PAUSE_MS = 250;

/** Text that is shown at once, and handed on, trimmed, when the typing pauses. */
export function useTyped(value: string, set: (value: string) => void): [string, (text: string) => void] {
  const [typed, setTyped] = useState(value);
  const handedOn = useRef(value);
  useLayoutEffect(() => {
    if (value !== handedOn.current) setTyped(value);
    handedOn.current = value;
  }, [value]);
  useEffect(() => {
    if (typed.trim() === value) return;
    const timer = setTimeout(() => {
      handedOn.current = typed.trim();
      set(typed.trim());
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return [typed, setTyped];
}

export function LazyField(props: FieldProps): JSX.Element {
  const [typed, setTyped] = useTyped(props.value, props.set);
  return <Field {...props} value={typed} set={setTyped} />;
}

/** Digits only: a number input would read `1.000` as 1. NFKC turns the full-width digits of a Chinese keyboard into them. */
export function toQuantity(text: string): number | undefined {
  const digits = text.normalize('NFKC').trim();
  return /^\d+$/.test(digits) && Number.isSafeInteger(Number(digits)) ? Number(digits) : undefined;
}

export function QuantityField({ min = 0, fault, ...field }: FieldProps & { min?: number }): JSX.Element {
  const wrong = field.value !== '' && (toQuantity(field.value) ?? -1) < min;
  return <Field {...field} inputMode="numeric" fault={wrong ? t.wholeNumber(min) : fault} />;
}

export function ReasonField(props: { value: string; set(value: string): void }): JSX.Element {
  return <Field {...props} label={t.reason} placeholder={t.optional} maxLength={REASON_LENGTH_MAX} />;
}

export function DateField({ label, value, set }: Pick<FieldProps, 'label' | 'value' | 'set'>): JSX.Element {
  return (
    <label class="field">
      <span>{label}</span>
      <input type="date" max="9999-12-31" value={value} onChange={(event) => set(event.currentTarget.value)} />
    </label>
  );
}

export function Tick(props: {
  label: ComponentChildren;
  hint?: string;
  value: boolean;
  set(value: boolean): void;
}): JSX.Element {
  return (
    <label class="tick">
      <input type="checkbox" checked={props.value} onChange={() => props.set(!props.value)} />
      <span>
        {props.label} {props.hint && <small>{props.hint}</small>}
      </span>
    </label>
  );
}

interface ChoiceProps<Value> {
  label: string;
  options: readonly (readonly [Value, string])[];
  value: Value;
  set(value: Value): void;
}

export function Select({ label, options, value, set }: ChoiceProps<string>): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={(event) => set(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Choice<Value>({ label, options, value, set }: ChoiceProps<Value>): JSX.Element {
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={text}>
          <input type="radio" name={label} checked={option === value} onChange={() => set(option)} />
          {text}
        </label>
      ))}
    </div>
  );
}
