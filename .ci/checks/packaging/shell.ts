import { execFile } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { promisify } from 'node:util';

/** A program that never ends, because the package left something open, fails after this long. */
const RUN_MS_MAX = 600_000;

/** Runs commands in one folder, with one Node first on the PATH. */
export class Shell {
  readonly env: NodeJS.ProcessEnv;

  constructor(
    readonly cwd: string,
    readonly node: string,
    env: NodeJS.ProcessEnv = {},
  ) {
    const PATH = [dirname(node), `${cwd}/node_modules/.bin`, process.env.PATH].join(delimiter);
    const npm = { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };
    this.env = { ...process.env, ...npm, PATH, ...env };
  }

  /** Gives all that the command printed. If it fails, the error has that. */
  async run(command: string, ...args: string[]): Promise<string> {
    const options = { cwd: this.cwd, env: this.env, timeout: RUN_MS_MAX };
    const { stdout, stderr } = await promisify(execFile)(command, args, options).catch((error) => {
      throw new Error(`${error.message}${error.stdout}`);
    });
    return stdout + stderr;
  }
}
