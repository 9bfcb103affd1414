// A server that crashed while it did not flush often comes back with safe settings: SET GLOBAL is forgotten, or
// somebody has mended my.cnf. So the target remembers what the settings were.
import { fileNumberOf } from '../../events/position.js';
import { readNotes, writeNote } from '../../store/notes.js';
import type { Store } from '../../store/store.js';
import { binlogStatus, laxFlushes, type Server } from './server.js';

const NOTE = 'lax-flushes';

interface Lapse {
  server: string;
  setting: string;
  /** The number of the binlog file at which the settings were seen to be safe again. */
  safeFrom?: number;
}

export class LaxFlushes {
  private lapse: Lapse | undefined;
  private seen: string | undefined;

  constructor(private readonly store: Store) {}

  async look(source: Server): Promise<void> {
    const { store } = this;
    const { server, database } = source;
    const [setting] = laxFlushes(source).map(({ name, value }) => `${name} = ${value}`);
    const seen = `${server}\n${setting}`;
    if (seen === this.seen) return;
    const [note] = await readNotes(store, NOTE);
    const stored: Lapse | undefined = note && JSON.parse(note.text);
    let lapse: Lapse | undefined;
    if (setting) lapse = { server, setting };
    else if (stored?.server === server) {
      // After a reset of the binlog its numbers start again.
      const current = fileNumberOf((await binlogStatus(database)).file);
      lapse = { ...stored, safeFrom: Math.min(current, stored.safeFrom ?? current) };
    }
    const text = JSON.stringify(lapse);
    if (lapse && text !== note?.text) await writeNote(store, store.database, { name: NOTE, number: 0, text });
    [this.lapse, this.seen] = [lapse, seen];
  }

  /** The setting under which a crash may have left this file and the tables apart. */
  settingFor(file: string): string | undefined {
    return fileNumberOf(file) < (this.lapse?.safeFrom ?? Infinity) ? this.lapse?.setting : undefined;
  }
}
