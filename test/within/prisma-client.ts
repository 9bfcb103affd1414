import { execFile } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { temporaryDir } from '../servers/index.js';

const generated: Record<string, Promise<any>> = {};

/** The `PrismaClient` of a schema with one model, `Order`. It has no native engine, so nothing is downloaded. */
export function prismaClientFor(provider: 'postgresql' | 'mysql'): Promise<any> {
  generated[provider] ??= generate(provider);
  return generated[provider];
}

async function generate(provider: string): Promise<any> {
  const cwd = temporaryDir('prisma');
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
  writeFileSync(join(cwd, 'package.json'), '{}');
  const schema = [
    'generator client {\n provider = "prisma-client-js"\n engineType = "client"\n output = "client"\n}',
    `datasource db {\n provider = "${provider}"\n url = env("DATABASE_URL")\n}`,
    'model Order {\n id String @id\n @@map("orders")\n}',
  ];
  writeFileSync(join(cwd, 'schema.prisma'), schema.join('\n'));
  // The command would fetch its migration engine, which generating does not use, and look for a newer version.
  const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' };
  await promisify(execFile)(process.execPath, [resolve('node_modules/prisma/build/index.js'), 'generate'], {
    cwd,
    env,
  });
  return createRequire(import.meta.url)(join(cwd, 'client')).PrismaClient;
}
