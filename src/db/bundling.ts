import { LastunitError } from '../rules/errors.js';

/** How the drivers fail to load once a bundler has moved their code away from their files. */
const BUNDLING_FAULTS: [sign: RegExp, reason: string][] = [
  [/Dynamic require of/, 'The database driver calls require(), which a bundle of ES modules does not have'],
  [/No native build was found|ERR_INVALID_ARG_TYPE/, "SQLite's native module was not found"],
];

/** The error for a part of lastunit that a bundle has lost. */
export function lostInBundle(reason: string, cause?: unknown): LastunitError {
  const remedy = 'If this program is a bundle, leave lastunit out of it and install it alongside';
  return new LastunitError('invalid_config', `${reason}. ${remedy} (with esbuild: --external:lastunit)`, { cause });
}

/** Throws a driver's failure to load again, with the remedy if a bundler is the likely cause. */
export function explainBundling(error: Error & { code?: string }): never {
  const reason = BUNDLING_FAULTS.find(([sign]) => sign.test(`${error.code} ${error.message}`))?.[1];
  throw reason ? lostInBundle(reason, error) : error;
}
