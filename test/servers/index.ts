// Nothing here imports vitest: benchmarks and torture runs start their servers the same way.
export { faketimeProgram, type MovableClock, movableClock } from './clock.js';
export {
  crashDatabase,
  type DatabaseServer,
  type DatabaseServerOptions,
  killDatabase,
  startDatabase,
  type TestDatabase,
} from './database-server.js';
export { createDatabase, type DatabaseKind, databaseKinds, serverKinds } from './databases.js';
export { type Disk, diskPrograms, mountDisk } from './disk.js';
export { startOnDisk } from './on-disk.js';
export { type PgBouncer, pgbouncerProgram, startPgBouncer } from './pgbouncer.js';
export { type Pgpool, pgpoolProgram, startPgpool } from './pgpool.js';
export { freePort, portAnswers } from './ports.js';
export { type ProcessOptions, type RunningProcess, startProcess } from './process.js';
export { canRun, debianProgram, findOnPath, isRoot, type Program, pathOf } from './programs.js';
export { type Fault, type Match, startProxy, type TcpProxy } from './proxy.js';
export { type ProxySql, proxysqlPath, startProxySql } from './proxysql.js';
export { reapAtExit, temporaryDir } from './reaper.js';
export { databasePrograms, type ServerKind } from './recipes.js';
export { type RedisServer, redisProgram, startRedis } from './redis.js';
export { releaseBuild } from './release.js';
export { type Server, startServer } from './server.js';
export { connectSql, runSql, type SqlClient } from './sql-client.js';
export { suspend } from './suspend.js';
export { until } from './until.js';
