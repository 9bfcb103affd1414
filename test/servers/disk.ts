// A killed process leaves the system's page cache behind, and so shows nothing about flushes. This is a real ext4 in a
// file, which can be shut down with no flush of its data or its journal.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, rmdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { debianProgram, isRoot, type Program, pathOf } from './programs.js';
import { reapAtExit, temporaryDir } from './reaper.js';
import { until } from './until.js';

const run = promisify(execFile);
const xfsIo = debianProgram('xfs_io', 'xfsprogs', 'xfs_io');
const mkfs = debianProgram('mkfs.ext4', 'e2fsprogs', 'mkfs.ext4');
const loop: Program = {
  name: 'Access to loop devices',
  find: () => ['/dev/loop-control'].find((path) => isRoot && existsSync(path)),
  install: 'run as root, on Linux',
  installable: false,
};
export const diskPrograms: Program[] = [loop, mkfs, xfsIo];

/** The shutdown is aimed at this file, which exists only on the disk. So it can never reach another file system. */
const MARKER = 'throw-away-disk';

export interface Disk {
  dir: string;
  flush(): Promise<unknown>;
  /** Loses all that was not flushed. Every process with a file on the disk must have been killed. */
  cutPower(): Promise<void>;
  remove(): Promise<void>;
}

/** Mounts a new disk over a folder, with a copy of what was in it. */
export async function mountDisk(dir = temporaryDir('disk')): Promise<Disk> {
  for (const program of diskPrograms) pathOf(program);
  const image = join(temporaryDir('image'), 'ext4');
  const { mode } = statSync(dir);
  await run(pathOf(mkfs), ['-q', '-d', dir, image, '4G']);
  const mount = () => run('mount', ['-o', 'loop,noinit_itable', image, dir]);
  const unmount = () => until('the disk to be free', () => run('umount', [dir]));
  const keeper = spawn('sh', ['-c', `trap 'umount -l "$0"; exit' TERM; sleep infinity & wait`, dir], {
    detached: true,
    stdio: 'ignore',
  });
  reapAtExit(keeper, 'SIGTERM');
  keeper.unref();
  await mount();
  rmdirSync(join(dir, 'lost+found'));
  writeFileSync(join(dir, MARKER), '');
  await run('chmod', [(mode & 0o777).toString(8), dir]);
  const flush = () => run('sync', ['--file-system', dir]);
  await flush();
  return {
    dir,
    flush,
    async cutPower() {
      await run(pathOf(xfsIo), ['-x', '-c', 'shutdown', join(dir, MARKER)]);
      await unmount();
      await mount();
    },
    async remove() {
      keeper.ref();
      process.kill(-(keeper.pid as number), 'SIGTERM');
      await once(keeper, 'exit');
    },
  };
}
