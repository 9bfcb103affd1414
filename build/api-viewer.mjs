// Copies Swagger UI into the build. As a dependency it would cost users 13 MB, and an install script that reports home.
import { cpSync } from 'node:fs';

for (const name of [
  'swagger-ui-bundle.js',
  'swagger-ui.css',
  'swagger-ui-bundle.js.LICENSE.txt',
  'LICENSE',
  'NOTICE',
]) {
  cpSync(new URL(import.meta.resolve(`swagger-ui-dist/${name}`)), `dist/api-viewer/${name}`);
}
