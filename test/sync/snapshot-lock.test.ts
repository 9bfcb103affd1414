import { expect, onTestFinished, test } from 'vitest';
import { runSql, serverKinds, startProxy, type TcpProxy } from '../servers/index.js';
import { ROUTING, startSource } from './fixtures.js';
import { routesOn } from './routes.js';

test.runIf(serverKinds.includes('mysql'))(
  "a snapshot that stalls with MySQL's writes held lets them go, and starts again",
  async () => {
    const server = await startSource('mysql');
    onTestFinished(() => server.kill());
    let proxy!: TcpProxy;
    const { source, sync, inStep } = await routesOn(server, ROUTING, async (url) => {
      proxy = await startProxy(url);
      return proxy.url;
    });
    onTestFinished(() => proxy.close());
    const holding = proxy.once(/CONSISTENT SNAPSHOT/, 'freezeAfter');
    sync.start('run');
    await holding;
    await runSql(source, 'SET lock_wait_timeout = 60', 'DELETE FROM t_route_order WHERE id = 1');
    proxy.thaw();
    await inStep();
    expect(sync.log.text()).toMatch(/trying again/);
  },
);
