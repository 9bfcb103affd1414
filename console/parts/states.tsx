import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Problem } from '../api.js';
import type { Loaded } from '../load.js';
import { explain } from '../text/explain.js';
import { t } from '../text/language.js';
import { askingForToken, type Role } from '../token.js';
import { Icon, type IconName } from './icon.js';

export function Empty(props: {
  icon: IconName;
  title: string;
  hint?: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={props.icon} />
      </span>
      <h2>{props.title}</h2>
      {props.hint && <p>{props.hint}</p>}
      {props.children && <div class="actions">{props.children}</div>}
    </div>
  );
}

export function Notice(props: { tone: 'good' | 'warn' | 'bad'; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${props.tone}`} role={props.tone === 'good' ? 'status' : 'alert'}>
      <Icon name={props.tone === 'good' ? 'check' : 'alert'} />
      {props.children}
    </div>
  );
}

function Remedy({ problem, retry }: { problem: Problem; retry?: () => void }): JSX.Element | null {
  const needsToken = problem.code === 'unauthorized' || problem.code === 'forbidden';
  if (!needsToken && !retry) return null;
  return (
    <button type="button" onClick={needsToken ? () => askingForToken.set(true) : retry}>
      {needsToken ? t.token.enter : t.retry}
    </button>
  );
}

export function ProblemNotice(props: { problem: Problem; retry?: () => void; needs?: Role }): JSX.Element {
  const text = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => void text.current?.scrollIntoView({ block: 'nearest' }), [props.problem.code]);
  return (
    <Notice tone="bad">
      <p ref={text}>{explain(props.problem, props.needs)}</p>
      <Remedy {...props} />
    </Notice>
  );
}

/** Draws what was loaded, or else that it is loading or why it could not be. */
export function Await<Data>(props: { loaded: Loaded<Data>; children: (data: Data) => JSX.Element }): JSX.Element {
  const { data, problem, reload } = props.loaded;
  if (data !== undefined) {
    return (
      <>
        {problem && (
          <Notice tone="warn">
            <p>{`${t.outOfDate} ${explain(problem)}`}</p>
            <Remedy problem={problem} retry={reload} />
          </Notice>
        )}
        {props.children(data)}
      </>
    );
  }
  if (!problem) {
    return (
      <div class="loading" role="status" aria-label={t.loading}>
        <i />
        <i />
        <i />
        <i />
      </div>
    );
  }
  const locked = problem.code === 'unauthorized';
  return (
    <div role="alert" class={locked ? undefined : 'failed'}>
      <Empty icon={locked ? 'lock' : 'alert'} title={locked ? t.token.title : t.loadFailed} hint={explain(problem)}>
        <Remedy problem={problem} retry={reload} />
      </Empty>
    </div>
  );
}
