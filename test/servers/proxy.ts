import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Picks a chunk that a client sends, by a pattern over its Latin-1 text or by a function. */
export type Match = RegExp | ((bytes: Buffer) => boolean);

/**
 * - `cutBefore`: the server never gets the chunk, and the connection is cut.
 * - `cutAfter`: the server gets it, and the connection is cut in place of the reply.
 * - `dropReplies`: the server gets it, and the client hears nothing more on that connection.
 * - `freezeBefore`: that connection stands still, with the chunk undelivered, until `thaw()`.
 * - `freezeAfter`: the server gets it, and then that connection stands still until `thaw()`.
 * - `delayAndCut`: the client is cut off, and the server gets the chunk only at `deliverDelayed()`.
 */
export type Fault = 'delayAndCut' | 'cutBefore' | 'cutAfter' | 'dropReplies' | 'freezeBefore' | 'freezeAfter';

export interface TcpProxy {
  port: number;
  /** The target's URL, with the proxy's address in it. */
  url: string;
  /** Added to each chunk in each direction, so a round trip gains twice this. */
  delayMs: number;
  /** While true, new connections are cut at once. */
  refusing: boolean;
  /** While true, all that the server sends is lost. */
  droppingReplies: boolean;
  /** Sees each chunk that a client sends. */
  onRequest?: (bytes: Buffer) => void;
  /** Sees the first chunk that the server sends on each connection, and may change its bytes. */
  onGreeting?: (bytes: Buffer) => void;
  /** Strikes the next chunk that matches, and resolves when it has. */
  once(match: Match, fault: Fault): Promise<void>;
  /** Holds back all bytes and hang-ups, on new connections too, as a silent partition does. */
  freeze(): void;
  thaw(): void;
  /** Hands the server each chunk that `delayAndCut` kept, and resolves when it has dealt with them. */
  deliverDelayed(): Promise<void>;
  cutAll(): void;
  close(): Promise<void>;
}

interface Link {
  client: Socket;
  server: Socket;
  frozen: boolean;
  fault?: { name: Fault; struck(): void };
}

/** A loopback proxy in front of a URL's host and port, or of a loopback port. */
export async function startProxy(target: string | number, { delayMs = 0 } = {}): Promise<TcpProxy> {
  const url = new URL(typeof target === 'number' ? `tcp://127.0.0.1:${target}` : target);
  const address = { host: url.hostname, port: Number(url.port || (url.protocol.startsWith('postgres') ? 5432 : 3306)) };
  const links = new Set<Link>();
  const traps: { match: Match; name: Fault; struck(): void }[] = [];
  const sleepers: (() => void)[] = [];
  const delayed: [server: Socket, bytes: Buffer][] = [];
  let frozen = false;

  const cut = (link: Link): void => {
    link.client.destroy();
    link.server.destroy();
    links.delete(link);
  };

  /** One direction of a link, which keeps its order through delays and freezes. */
  const lane = (link: Link): ((step: () => unknown) => void) => {
    let tail: Promise<unknown> = Promise.resolve();
    return (step) => {
      const due = performance.now() + proxy.delayMs;
      tail = tail.then(async () => {
        if (due > performance.now()) await sleep(due - performance.now());
        while (frozen || link.frozen) await new Promise<void>((wake) => sleepers.push(wake));
        step();
      });
    };
  };

  const spring = (link: Link, bytes: Buffer): Fault | undefined => {
    const index = traps.findIndex(({ match }) =>
      match instanceof RegExp ? match.test(bytes.toString('latin1')) : match(bytes),
    );
    if (index < 0) return undefined;
    [link.fault] = traps.splice(index, 1);
    return link.fault?.name;
  };

  const listener = createServer({ noDelay: true }, (client) => {
    if (proxy.refusing) return void client.destroy();
    const link: Link = { client, server: connect({ ...address, noDelay: true }), frozen: false };
    const [up, down] = [lane(link), lane(link)];
    links.add(link);
    client.on('data', (bytes: Buffer) => {
      proxy.onRequest?.(bytes);
      const fault = spring(link, bytes);
      if (fault === 'delayAndCut') {
        delayed.push([link.server, bytes]);
        client.removeAllListeners('close').destroy();
        return link.fault?.struck();
      }
      if (fault === 'cutBefore') cut(link);
      if (fault === 'freezeBefore') link.frozen = true;
      if (fault === 'cutBefore' || fault === 'freezeBefore') link.fault?.struck();
      up(() => link.server.write(bytes));
    });
    link.server.once('data', (bytes: Buffer) => proxy.onGreeting?.(bytes));
    link.server.on('data', (bytes: Buffer) => {
      const { fault } = link;
      fault?.struck();
      if (fault?.name === 'cutAfter') return cut(link);
      if (fault?.name === 'dropReplies' || proxy.droppingReplies) return;
      if (fault?.name === 'freezeAfter') link.frozen = true;
      link.fault = undefined;
      down(() => client.write(bytes));
    });
    client.on('error', () => {}).on('close', () => up(() => link.server.end()));
    link.server.on('error', () => {}).on('close', () => down(() => client.end(() => cut(link))));
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address() as AddressInfo;
  url.host = `127.0.0.1:${port}`;

  const proxy: TcpProxy = {
    port,
    url: url.href,
    delayMs,
    refusing: false,
    droppingReplies: false,
    once: (match, name) => new Promise((struck) => traps.push({ match, name, struck })),
    freeze() {
      frozen = true;
    },
    thaw() {
      frozen = false;
      for (const link of links) link.frozen = false;
      for (const wake of sleepers.splice(0)) wake();
    },
    async deliverDelayed() {
      for (const [server, bytes] of delayed.splice(0)) await once(server.end(bytes), 'close');
    },
    cutAll: () => links.forEach(cut),
    async close() {
      proxy.cutAll();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
  return proxy;
}
