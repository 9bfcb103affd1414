import { describe, expect, test } from 'vitest';
import { canRun, debianProgram, pathOf, startProcess } from '../servers/index.js';
import { MAIN, send, serve } from './running-service.js';

const script = debianProgram('script', 'bsdutils', 'script');

describe.runIf(process.platform === 'linux' && canRun('the terminal test', script))('in a terminal', () => {
  test('serve says in one line where it listens and what to open', async () => {
    const command = `exec '${process.execPath}' '${MAIN}' serve --db sqlite::memory: --port 0`;
    const terminal = await startProcess({
      command: pathOf(script),
      args: ['--quiet', '--flush', '--command', command, '/dev/null'],
      killSignal: 'SIGTERM',
      ready: (output) => output.includes('\n'),
    });
    const line = /^lastunit is listening on (http:\S+)\. Open \1\/ for the console, or \1\/docs for the API\.\r\n$/;
    expect(terminal.output()).toMatch(line);
    expect((await send(line.exec(terminal.output())?.[1] as string, '/docs')).status).toBe(200);
    await terminal.stop();
  });
});

test('elsewhere, every line that serve prints is JSON', async () => {
  const service = await serve();
  await service.stop();
  const lines = service.output().trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).msg)).toEqual([`listening on ${service.url}`, 'draining', 'stopped']);
});
