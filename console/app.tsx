import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { UnsettledCommands } from './commands/unsettled.js';
import { TokenForm } from './forms/token.js';
import { ImportPage } from './import/page.js';
import { useLoad } from './load.js';
import logo from './logo.svg';
import { DeductionList } from './pages/deductions/list.js';
import { DeductionPage } from './pages/deductions/page.js';
import { ItemPage } from './pages/item/page.js';
import { LivePage } from './pages/live.js';
import { SalePage } from './pages/sale.js';
import { StockPage } from './pages/stock.js';
import { TotalPage } from './pages/total.js';
import { Icon } from './parts/icon.js';
import { Empty } from './parts/states.js';
import { Toast } from './parts/toast.js';
import { enterPage } from './place.js';
import { type Route, route } from './route.js';
import { useStore } from './store.js';
import { language, t } from './text/language.js';
import { askingForToken, type Role, role, signOut, signOuts, token } from './token.js';

const sections = ['stock', 'deductions', 'import', 'live'] as const;

function Page({ page, query }: Route): JSX.Element {
  switch (page) {
    case 'stock':
      return <StockPage query={query} />;
    case 'item':
      return <ItemPage query={query} />;
    case 'deductions':
      return query.get('id') ? <DeductionPage id={query.get('id') ?? ''} /> : <DeductionList query={query} />;
    case 'total':
      return <TotalPage sku={query.get('sku') ?? ''} />;
    case 'import':
      return <ImportPage />;
    case 'live':
      return <LivePage />;
    case 'sale':
      return <SalePage />;
    default:
      return <Empty icon="search" title={t.noSuchPage} />;
  }
}

export function App(): JSX.Element {
  const current = useStore(route);
  const other =
    useStore(language) === 'en'
      ? ({ code: 'zh-CN', name: '中文' } as const)
      : ({ code: 'en', name: 'English' } as const);
  const signedIn = useStore(token) !== '';
  const asking = useStore(askingForToken);
  const main = useRef<HTMLElement>(null);
  const { visit } = current;
  const session = useLoad<{ role: Role }>('console/session', { everyMs: 15_000 }).data;
  useLayoutEffect(() => role.set(session?.role), [session]);
  const held = useStore(role);
  const sessions = useStore(signOuts);
  const section = ['item', 'total', 'sale'].includes(current.page) ? 'stock' : current.page;

  useLayoutEffect(() => (visit > 0 && main.current ? enterPage(main.current) : undefined), [visit]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t.skip}
      </button>
      <header class="top">
        <a class="brand" href="#/">
          <img src={logo} alt="" width="26" height="26" />
          lastunit
        </a>
        <nav>
          {sections.map((name) => (
            <a key={name} href={`#/${name}`} aria-current={name === section ? 'page' : undefined}>
              {t.nav[name]}
            </a>
          ))}
        </nav>
        <div class="top-tools">
          <a class="button quiet" href="docs">
            API
          </a>
          <button type="button" class="quiet" lang={other.code} onClick={() => language.set(other.code)}>
            <Icon name="globe" />
            {other.name}
          </button>
          {signedIn && held && <span class="badge">{t.roles[held]}</span>}
          {signedIn && (
            <button type="button" class="quiet" onClick={signOut}>
              {t.token.forget}
            </button>
          )}
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {held && <UnsettledCommands key={sessions} />}
        <Page key={`${sessions} ${visit}`} {...current} />
      </main>
      {asking && <TokenForm />}
      <Toast />
    </>
  );
}
