import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { bytesOf, type Pieces } from './json-pieces.js';

const BYTES_MAX = 48 * 1024 * 1024;

/**
 * Bounds the memory of answers that their callers have not taken yet, by closing the connections that have been
 * behind for longest. Such a caller has lost an answer, as on any broken connection, and may send the same ids again.
 */
export class UnreadAnswers {
  /** The bytes that wait for each connection, in the order that the connections fell behind. */
  readonly #waiting = new Map<Socket, number>();
  readonly #watched = new WeakSet<Socket>();
  #bytes = 0;

  constructor(
    /** How long a caller may go without taking a byte. */
    private readonly idleMsMax: number,
    private readonly onCutOff: (reason: string) => void,
  ) {}

  /** Sends a part of an answer, or the last part. */
  send(response: ServerResponse, body: Pieces, last: boolean): void {
    const { socket } = response.req;
    let counted = 0;
    const onSent = (): void => {
      if (counted > 0 && this.#waiting.has(socket)) this.#count(socket, -counted);
    };
    for (let at = 0; at < body.length - 1; at++) response.write(body[at]);
    if (last) response.end(body.at(-1), onSent);
    else response.write(body.at(-1), onSent);
    // Nearly every answer fits in the kernel's buffer at once.
    if (response.writableLength === 0 || socket.destroyed) return;

    counted = bytesOf(body);
    this.#count(socket, counted);
    this.#watch(socket, response);
    for (const other of this.#waiting.keys()) {
      if (this.#bytes <= BYTES_MAX) break;
      // One answer alone may be over the bound, and it must still be possible to read it.
      if (other !== socket) this.#cutOff(other, 'other answers needed the memory');
    }
    // A caller may send many requests without reading, and so pile up answers on one connection.
    if (this.#bytes - counted > BYTES_MAX) this.#cutOff(socket, 'it had asked for more than the service will keep');
  }

  #watch(socket: Socket, response: ServerResponse): void {
    if (!this.#watched.has(socket)) socket.once('close', () => this.#forget(socket));
    this.#watched.add(socket);
    if (response.listenerCount('timeout') > 0) return;
    response.setTimeout(this.idleMsMax, () => {
      // A streamed answer is also idle while its next command waits, which is no fault of the caller's.
      if (this.#waiting.has(socket)) this.#cutOff(socket, `it took nothing for ${this.idleMsMax} ms`);
    });
  }

  #count(socket: Socket, bytes: number): void {
    const waiting = (this.#waiting.get(socket) ?? 0) + bytes;
    this.#bytes += bytes;
    if (waiting > 0) this.#waiting.set(socket, waiting);
    else this.#waiting.delete(socket);
  }

  #forget(socket: Socket): void {
    this.#count(socket, -(this.#waiting.get(socket) ?? 0));
  }

  #cutOff(socket: Socket, reason: string): void {
    this.#forget(socket);
    // A reset also frees what the kernel holds, which a close would go on trying to deliver.
    socket.resetAndDestroy();
    this.onCutOff(`Closed a connection whose caller had not read its answer, because ${reason}`);
  }
}
