import type mysql from 'mysql2';
import type { FieldPacket, ResultSetHeader } from 'mysql2';
import type { Result, Row } from './connection.js';
import { DatabaseError, REMEDIES } from './failure.js';
import { STATUS_IN_TRANSACTION, send, spelling, toResult } from './mysql-wire.js';
import type { Sql } from './sql.js';

interface Spelled {
  text: string;
  /** With the semicolon that may follow. */
  bytes: number;
}

export function spell(statement: Sql): Spelled {
  const text = statement.render(spelling);
  return { text, bytes: Buffer.byteLength(text) + 1 };
}

/** Statements share a packet up to this size, where the server's max_allowed_packet is no smaller. */
const SHARED_BYTES_MAX = 2 ** 21;
/** A packet also holds its command, its attributes and `PIN`. */
const MARGIN_BYTES = 64;

/**
 * ProxySQL routes a packet by how it starts, so this keeps a read from a replica. And as it names a variable, the server
 * connection stays this session's. A shared one would lose its settings, and a write on it may be sent twice.
 */
const PIN = 'DO @lastunit';

type Reply = Row[] | ResultSetHeader;

/** Sends a session's statements in as few packets as its server allows. */
export class Packets {
  bytesMax = SHARED_BYTES_MAX;
  /** Whether the statements of a transaction may share a packet. */
  areShared = true;
  mayMeetProxy = true;
  private inTransaction = false;

  constructor(private readonly client: mysql.Connection) {}

  async run(statements: Spelled[]): Promise<Result[]> {
    const bytesMax = this.bytesMax - MARGIN_BYTES;
    // The server would answer such a statement by hanging up, which looks like an outage.
    if (statements.some(({ bytes }) => bytes > bytesMax)) {
      const failure = new DatabaseError('too_big', 'a statement is over max_allowed_packet', 1153, REMEDIES.packet);
      throw Object.assign(failure, { statementsRun: 0 });
    }
    const results: Result[] = [];
    while (results.length < statements.length) {
      let room = this.areShared ? Math.min(bytesMax, SHARED_BYTES_MAX) : 0;
      const texts: string[] = [];
      for (const { text, bytes } of statements.slice(results.length)) {
        room -= bytes;
        if (room < 0 && texts.length > 0) break;
        texts.push(text);
      }
      results.push(...(await this.send(texts, results.length)));
    }
    return results;
  }

  private async send(texts: string[], runBefore: number): Promise<Result[]> {
    // By default a proxy keeps a transaction on its server.
    const lead = this.mayMeetProxy && (this.areShared || !this.inTransaction) ? [PIN] : [];
    const packet = [...lead, ...texts];
    const sent = await send(this.client, { sql: packet.join(';') }, runBefore, lead.length);
    const [replies, fields] = (packet.length === 1 ? [[sent[0]], [sent[1]]] : sent) as [Reply[], FieldPacket[][]?];
    const header = replies.findLast((reply): reply is ResultSetHeader => !Array.isArray(reply));
    if (header) this.inTransaction = Boolean(header.serverStatus & STATUS_IN_TRANSACTION);
    return replies.map((reply, index) => toResult(reply, fields?.[index])).slice(lead.length);
  }
}
