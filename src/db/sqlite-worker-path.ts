/** Where the file is that each SQLite connection runs as its thread. */
export function sqliteWorkerPath(): URL | string {
  return new URL('./sqlite-worker.js', import.meta.url);
}
