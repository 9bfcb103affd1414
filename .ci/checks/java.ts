import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { problemBody } from '../../dist/http/answers/problem.js';
import { send, serve } from '../../test/http/running-service.js';
import { pathOf, temporaryDir } from '../../test/servers/index.js';
import { mavenProgram } from '../../test/servers/maven.js';

const service = await serve({ env: { LASTUNIT_ADMIN_TOKEN: 'java' } });

const UNKNOWN = problemBody(503, { ok: false, code: 'outcome_unknown', message: 'Send the same id again' });

/** The first answer of each of these routes is lost after its command has committed. */
const losses = new Map<string, (response: ServerResponse) => void>([
  ['deductions', (response) => response.writeHead(503, { 'content-type': 'application/problem+json' }).end(UNKNOWN)],
  ['returns', (response) => response.destroy()],
]);
let replays = 0;

async function relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { url = '', method, headers } = request;
  const answer = await send(service.url, url, method === 'POST' ? await buffer(request) : undefined, headers);
  if (answer.body?.replayed) replays++;
  const route = url.slice(url.lastIndexOf('/') + 1);
  const lose = losses.get(route);
  losses.delete(route);
  if (lose) return lose(response);
  // A later release may add fields, which must not break a client that was generated from this one.
  const body = url.startsWith('/v1/') ? JSON.stringify({ ...answer.body, addedLater: 1 }) : answer.text;
  response.writeHead(answer.status, { 'content-type': answer.headers['content-type'] }).end(body);
}

const network = createServer(relay).listen(0, '127.0.0.1').unref();
await once(network, 'listening');
const url = `http://127.0.0.1:${(network.address() as AddressInfo).port}`;

const cwd = temporaryDir('java');
cpSync('examples/java', cwd, { recursive: true, filter: (path) => !path.endsWith('target') });
const env = { ...process.env, LASTUNIT_ADMIN_TOKEN: 'java', MAVEN_OPTS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' };
const goals = ['-B', '-q', 'compile', 'exec:exec', `-Dlastunit.url=${url}`];
const { stdout } = await promisify(execFile)(pathOf(mavenProgram), goals, { cwd, env, timeout: 600_000 });

const promised = /```text\n(.*?)```/s.exec(readFileSync('examples/java/README.md', 'utf8'))?.[1];
assert.equal(`${stdout.match(/[a-z].* available, .*/g)?.join('\n')}\n`, promised);
assert.equal(replays, 2, 'Each lost answer is made good by one repeat');
await service.stop();
console.log("Java: the generated client ran an order's life, through two lost answers");
