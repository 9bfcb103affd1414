import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'vite';

// Makes a CommonJS copy of the library from the compiler's output, for Jest and for bundlers that follow `require`.
// Node itself never loads it: the "module-sync" export gives `require` and `import` the same ES modules, so that
// a program has one LastunitError and one queue for each connection.
const OUT = 'dist/cjs';

const manifest: { exports: Record<string, { require?: string }>; dependencies: object } = JSON.parse(
  readFileSync('package.json', 'utf8'),
);

/** Every entry point that package.json exports, such as `rows/index`. */
const entryPoints = Object.values(manifest.exports).flatMap(
  (target) => target.require?.slice(`./${OUT}/`.length, -'.js'.length) ?? [],
);

/** This package comes only as ES modules, so it is copied in, with what it needs. */
const COPIED_IN = '@vlasky/zongji';

/** TypeScript takes a declaration's module format from the nearest package.json, so the same text serves twice. */
function declareAsCommonJs(): void {
  writeFileSync(join(OUT, 'package.json'), '{ "type": "commonjs" }\n');
  for (const path of readdirSync('dist', { recursive: true, encoding: 'utf8' })) {
    if (path.endsWith('.d.ts')) cpSync(join('dist', path), join(OUT, path));
  }
}

export default defineConfig({
  plugins: [{ name: 'declare-as-commonjs', writeBundle: declareAsCommonJs }],
  ssr: { noExternal: true, external: Object.keys(manifest.dependencies).filter((name) => name !== COPIED_IN) },
  build: {
    ssr: true,
    outDir: OUT,
    target: 'node20',
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      input: {
        ...Object.fromEntries(entryPoints.map((name) => [name, `dist/${name}.js`])),
        // The SQLite driver looks for its thread's file in its own folder.
        'chunks/sqlite-worker': 'dist/db/sqlite-worker.js',
      },
      output: {
        format: 'cjs',
        entryFileNames: '[name].js',
        chunkFileNames: 'chunks/[name]-[hash].js',
        // Jest refuses import(), so what loads late is required instead.
        dynamicImportInCjs: false,
      },
    },
  },
});
