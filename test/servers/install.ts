// Installs the database servers ahead of the tests, whose time-outs leave no room for a download.
import { pathOf } from './programs.js';
import { databasePrograms, newerRecipes, type ServerKind } from './recipes.js';
import { givenUrl } from './shared-servers.js';

for (const [kind, program] of Object.entries(databasePrograms)) {
  console.log(`${program.name}: ${givenUrl(kind as ServerKind) ? 'named in the environment' : pathOf(program)}`);
}
for (const { program } of Object.values(newerRecipes)) console.log(`${program.name}: ${pathOf(program)}`);
