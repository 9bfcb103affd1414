import type pg from 'pg';

const REFUSAL = 'the URL has channel_binding=require, and the server did not log in with SCRAM-SHA-256-PLUS';

/**
 * The driver binds the channel where the server offers to, and otherwise goes on without. This ends the connection
 * in that case, before any password is sent.
 */
export function requireChannelBinding({ connection }: pg.Client): void {
  let isBound = false;
  const refuse = (): void => void connection.stream.destroy(new Error(REFUSAL));
  connection.on('authenticationCleartextPassword', refuse);
  connection.on('authenticationMD5Password', refuse);
  connection.on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
    if (!mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
  });
  // The driver checks the server's signature in this message, and fails the connection if it is wrong.
  connection.on('authenticationSASLFinal', () => {
    isBound = true;
  });
  connection.once('readyForQuery', () => {
    if (isBound) return;
    connection.emit('error', new Error(REFUSAL));
    refuse();
  });
}
